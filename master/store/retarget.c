#include "master/store/retarget.h"

#include "common/containers.h"
#include "master/store/database.h"

void store_change_build(Store *store, const BuildFacts *build)
{
    store_write_build(store, build);
    execute(store, "DELETE FROM edges", NULL);
    execute(store, "DELETE FROM types", NULL);
    execute(store, "DELETE FROM journal WHERE kind = ?", VALUES(NUMBER(RECORD_TYPE)));
}

bool store_next_program(Store *store, uint64_t *number, Record *record)
{
    Rows rows = query(store,
                      "SELECT record, source, number, id, record NOT NULL FROM programs"
                      " LEFT JOIN journal ON kind = ? AND key = id"
                      " WHERE number > ? ORDER BY number LIMIT 1",
                      VALUES(NUMBER(RECORD_PROGRAM), NUMBER(*number)));
    if (!rows_next(&rows))
        return false;
    if (!row_number(&rows, 4) || !row_record(&rows, 0, RECORD_PROGRAM, record))
        *record = (Record){RECORD_PROGRAM, .program = {row_number(&rows, 3)}};
    MsgpackReader source = row_bytes(&rows, 1);
    buffer_add(&record->program.source, source.next, source.left);
    *number = row_number(&rows, 2);
    rows_end(&rows);
    return true;
}

void store_update_program(Store *store, const ProgramRecord *program)
{
    execute(store, "UPDATE programs SET raises = ?, microseconds = ?, edges = ? WHERE id = ?",
            VALUES(NUMBER(program->raises), NUMBER(program->microseconds),
                   NUMBER(arrlen(program->edges)), NUMBER(program->id)));
}

void store_drop_attribute(Store *store, const AttributeKey *key)
{
    const Value *hash = VALUES(NUMBER(attribute_key_hash(key)));
    execute(store, "DELETE FROM journal WHERE attribute = ?", hash);
    execute(store, "DELETE FROM attributes WHERE key = ?", hash);
}
