#include "master/store/queries.h"

#include "common/containers.h"
#include "master/store/database.h"

TimelinePoint *store_read_timeline(Store *store)
{
    TimelinePoint *points = NULL;
    Rows rows = query(store,
                      "SELECT second, workers, execs, programs, valid, timeouts, edges, corpus,"
                      " types, signatures, crashes FROM timeline ORDER BY second",
                      NULL);
    while (rows_next(&rows)) {
        TimelinePoint point = {row_number(&rows, 0), row_number(&rows, 1), row_number(&rows, 2),
                               row_number(&rows, 3), row_number(&rows, 4), row_number(&rows, 5),
                               row_number(&rows, 6), row_number(&rows, 7), row_number(&rows, 8),
                               row_number(&rows, 9), row_number(&rows, 10)};
        arrput(points, point);
    }
    return points;
}

CrashTally store_tally_crashes(Store *store)
{
    CrashTally tally = {0};
    Rows rows = query(store,
                      "SELECT sum(state IN ('new', 'reported') OR came_back), max(second)"
                      " FROM crashes WHERE listed",
                      NULL);
    while (rows_next(&rows))
        tally = (CrashTally){row_number(&rows, 0), row_number(&rows, 1)};
    return tally;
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

char **store_read_unusual_names(Store *store, bool of_types)
{
    char **names = NULL;
    Rows rows = query(store,
                      "SELECT DISTINCT name FROM (SELECT name FROM types WHERE ?1"
                      " UNION ALL SELECT iif(?1, owner, name) FROM attributes)"
                      " WHERE name GLOB '*[^ -~]*' ORDER BY name",
                      VALUES(NUMBER(of_types)));
    while (rows_next(&rows))
        arrput(names, string_copy(row_text(&rows, 0)));
    return names;
}

bool store_find_record(Store *store, RecordKind kind, uint64_t key, Record *record)
{
    Rows rows = query(store, "SELECT record FROM journal WHERE kind = ? AND key = ?",
                      VALUES(NUMBER(kind), NUMBER(key)));
    bool found = rows_next(&rows) && row_record(&rows, 0, kind, record);
    rows_end(&rows);
    return found;
}

uint64_t store_each_record_after(Store *store, RecordKind kind, uint64_t position, uint32_t limit,
                                 RecordVisitor *visit, void *context)
{
    Record record;
    uint32_t visited = 0;
    Rows rows = query(store,
                      "SELECT position, record FROM journal WHERE position IN (SELECT position"
                      " FROM journal WHERE kind = ? AND +position > ? ORDER BY +position LIMIT ?)"
                      " ORDER BY position",
                      VALUES(NUMBER(kind), NUMBER(position), NUMBER(limit)));
    for (; rows_next(&rows); visited++) {
        position = row_number(&rows, 0);
        if (!row_record(&rows, 1, kind, &record))
            continue;
        visit(&record, context);
        record_free(&record);
    }
    rows_end(&rows);
    return visited == limit ? position : 0;
}
