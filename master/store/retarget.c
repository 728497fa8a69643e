#include "master/store/retarget.h"

#include "common/containers.h"
#include "master/store/database.h"

void store_change_build(Store *store, const BuildFacts *build)
{
    store_write_build(store, build);
    execute(store, "DELETE FROM edges", NULL);
}

bool store_next_program(Store *store, uint64_t *number, Record *record)
{
    Rows rows = query(store,
                      "SELECT record, source, number FROM programs"
                      " CROSS JOIN journal ON kind = ? AND key = id"
                      " WHERE number > ? ORDER BY number LIMIT 1",
                      VALUES(NUMBER(RECORD_PROGRAM), NUMBER(*number)));
    bool found = rows_next(&rows) && row_record(&rows, 0, RECORD_PROGRAM, record);
    if (found) {
        Scanner source = row_bytes(&rows, 1);
        buffer_add(&record->program.source, source.next, source.left);
        *number = row_number(&rows, 2);
    }
    rows_end(&rows);
    return found;
}

void store_update_program(Store *store, const ProgramRecord *program)
{
    execute(store, "UPDATE programs SET raises = ?, microseconds = ?, edges = ? WHERE id = ?",
            VALUES(NUMBER(program->raises), NUMBER(program->microseconds),
                   NUMBER(arrlen(program->edges)), NUMBER(program->id)));
}
