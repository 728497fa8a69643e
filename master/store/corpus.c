#include "master/store/corpus.h"

#include "common/containers.h"
#include "master/store/database.h"

bool store_has_novelty(Store *store, uint64_t novelty)
{
    return query_number(store, "SELECT 1 FROM programs WHERE novelty = ? AND novelty != 0",
                        VALUES(NUMBER(novelty)));
}

void store_add_program(Store *store, const ProgramRecord *program, uint64_t second)
{
    execute(store, "INSERT INTO programs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            VALUES(NUMBER(program->id), NUMBER(second), NUMBER(program->novelty),
                   NUMBER(program->raises), NUMBER(program->microseconds),
                   NUMBER(arrlen(program->edges)), BLOB(&program->source)));
}

void store_add_edge(Store *store, uint32_t edge, uint64_t first_finder)
{
    execute(store, "INSERT INTO edges VALUES (?, ?)", VALUES(NUMBER(edge), NUMBER(first_finder)));
}

void store_read_edges(Store *store, bool *reached, uint32_t edge_count)
{
    Rows rows = query(store, "SELECT edge FROM edges", NULL);
    while (rows_next(&rows))
        if (row_number(&rows, 0) < edge_count)
            reached[row_number(&rows, 0)] = true;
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
