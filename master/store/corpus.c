#include "master/store/corpus.h"

#include "common/containers.h"
#include "master/store/database.h"

bool store_has_novelty(Store *store, uint64_t novelty)
{
    return query_number(store, "SELECT 1 FROM programs WHERE novelty = ? AND novelty != 0",
                        VALUES(NUMBER(novelty)));
}

uint64_t store_add_program(Store *store, const ProgramRecord *program, uint64_t second)
{
    execute(store, "INSERT INTO programs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            VALUES(NUMBER(program->id), NUMBER(second), NUMBER(program->novelty),
                   NUMBER(program->raises), NUMBER(program->microseconds),
                   NUMBER(MAX(arrlenu(program->edges), program->edge_count)),
                   BLOB(&program->source)));
    return (uint64_t)sqlite3_last_insert_rowid(store->connection);
}

void store_set_favored(Store *store, uint64_t number, uint32_t edges, bool has_rare_value)
{
    execute(store, "INSERT INTO holds VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET edges = ?2",
            VALUES(NUMBER(number), NUMBER(edges), NUMBER(has_rare_value)));
}

bool store_unfavor_program(Store *store, uint64_t number, uint64_t *id)
{
    const Value *program = VALUES(NUMBER(number));
    execute(store, "UPDATE holds SET edges = edges - 1 WHERE program = ?", program);
    if (!execute(store, "DELETE FROM holds WHERE program = ? AND edges = 0 AND NOT is_source",
                 program))
        return false;
    *id = query_number(store, "SELECT id FROM programs WHERE number = ?", program);
    return true;
}

void store_put_edge(Store *store, uint32_t edge, const EdgeState *state, uint64_t finder)
{
    execute(store,
            "INSERT INTO edges VALUES (?1, ?2, ?3, ?4, ?5)"
            " ON CONFLICT DO UPDATE SET holder = ?3, cost = ?4, programs = ?5",
            VALUES(NUMBER(edge), NUMBER(finder), NUMBER(state->favored), NUMBER(state->cost),
                   NUMBER(state->programs)));
}

void store_read_reached(Store *store, bool *reached, uint32_t edge_count)
{
    Rows rows = query(store, "SELECT edge FROM edges", NULL);
    while (rows_next(&rows))
        if (row_number(&rows, 0) < edge_count)
            reached[row_number(&rows, 0)] = true;
}

void store_read_edges(Store *store, EdgeState *edges, uint32_t edge_count)
{
    Rows rows = query(store, "SELECT edge, holder, cost, programs FROM edges", NULL);
    while (rows_next(&rows))
        if (row_number(&rows, 0) < edge_count)
            edges[row_number(&rows, 0)] =
                (EdgeState){(uint32_t)row_number(&rows, 1), (uint32_t)row_number(&rows, 2),
                            (uint32_t)row_number(&rows, 3)};
}

void store_each_source(Store *store, uint64_t after, uint32_t limit, SourceVisitor *visit,
                       void *context)
{
    Rows rows = query(store,
                      "SELECT number, id, second, source FROM programs WHERE number > ?"
                      " ORDER BY number LIMIT ?",
                      VALUES(NUMBER(after), NUMBER(limit)));
    while (rows_next(&rows)) {
        StoredSource program = {row_number(&rows, 0), row_number(&rows, 1), row_number(&rows, 2),
                                row_bytes(&rows, 3)};
        visit(&program, context);
    }
}

uint64_t store_program_number(Store *store, uint64_t id)
{
    return query_number(store, "SELECT number FROM programs WHERE id = ?", VALUES(NUMBER(id)));
}

uint64_t store_last_program_number(Store *store)
{
    return query_number(store, "SELECT max(number) FROM programs", NULL);
}

uint64_t store_count_first_edges(Store *store, uint64_t id)
{
    return query_number(store, "SELECT count(*) FROM edges WHERE first_finder = ?",
                        VALUES(NUMBER(id)));
}

bool store_next_program(Store *store, uint64_t *number, Record *record)
{
    Rows rows = query(store,
                      "SELECT record, source, number, id, record NOT NULL, raises FROM programs"
                      " LEFT JOIN journal ON kind = ? AND key = id"
                      " WHERE number > ? ORDER BY number LIMIT 1",
                      VALUES(NUMBER(RECORD_PROGRAM), NUMBER(*number)));
    if (!rows_next(&rows))
        return false;
    if (!row_number(&rows, 4) || !row_record(&rows, 0, RECORD_PROGRAM, record))
        *record = (Record){RECORD_PROGRAM, .program = {row_number(&rows, 3)}};
    buffer_add_text(&record->program.source, row_bytes(&rows, 1));
    record->program.raises = row_number(&rows, 5);
    *number = row_number(&rows, 2);
    rows_end(&rows);
    return true;
}

void store_update_program(Store *store, const ProgramRecord *program)
{
    execute(store, "UPDATE programs SET raises = ?, microseconds = ?, edges = ? WHERE id = ?",
            VALUES(NUMBER(program->raises), NUMBER(program->microseconds),
                   NUMBER(MAX(arrlenu(program->edges), program->edge_count)), NUMBER(program->id)));
}
