#include "master/store/store.h"

#include "common/containers.h"
#include "master/store/database.h"

static const struct {
    const char *name;
    size_t offset;
} STATS[] = {
    {"microseconds", offsetof(Stats, progress.microseconds)},
    {"workers", offsetof(Stats, progress.workers)},
    {"execs", offsetof(Stats, progress.execs)},
    {"recent_speed", offsetof(Stats, progress.recent_speed)},
    {"programs", offsetof(Stats, progress.programs)},
    {"valid", offsetof(Stats, progress.valid)},
    {"edges", offsetof(Stats, progress.edges)},
    {"edges_total", offsetof(Stats, progress.edges_total)},
    {"corpus", offsetof(Stats, progress.corpus)},
    {"types", offsetof(Stats, progress.types)},
    {"crashes", offsetof(Stats, progress.crashes)},
    {"identity", offsetof(Stats, identity)},
    {"epoch", offsetof(Stats, epoch)},
    {"retired", offsetof(Stats, culled)},
    {"timeouts", offsetof(Stats, timeouts)},
    {"attributes", offsetof(Stats, attributes)},
    {"signatures", offsetof(Stats, signatures)},
    {"hints", offsetof(Stats, hints)},
    {"mutators", offsetof(Stats, mutators)},
    {"buckets", offsetof(Stats, buckets)},
    {"hidden_crashes", offsetof(Stats, hidden_crashes)},
    {"pending_crashes", offsetof(Stats, pending_crashes)},
    {"revision", offsetof(Stats, revision)},
    {"next_point", offsetof(Stats, next_point)},
};

void store_begin(Store *store)
{
    execute(store, "BEGIN", NULL);
}

bool store_commit(Store *store, Error *error)
{
    execute(store, "COMMIT", NULL);
    if (database_check(store, error))
        return true;
    sqlite3_exec(store->connection, "ROLLBACK", NULL, NULL, NULL);
    return false;
}

void store_roll_back(Store *store)
{
    Error no_matter;
    database_check(store, &no_matter);
    sqlite3_exec(store->connection, "ROLLBACK", NULL, NULL, NULL);
}

void store_write_build(Store *store, const BuildFacts *build)
{
    execute(store, "DELETE FROM build", NULL);
    execute(store, "INSERT INTO build VALUES (?, ?, ?, ?, ?, ?, ?, nullif(?, ''))",
            VALUES(TEXT(build->target), TEXT(build->version), TEXT(build->hash),
                   TEXT(build->extension), NUMBER(build->edge_count), TEXT(build->command),
                   TEXT(build->recipe), TEXT(build->commit)));
    execute(store, "REPLACE INTO builds SELECT * FROM build", NULL);
}

void store_change_build(Store *store, const BuildFacts *build)
{
    store_write_build(store, build);
    execute(store, "DELETE FROM edges", NULL);
    execute(store, "DELETE FROM types", NULL);
    execute(store, "DELETE FROM journal WHERE kind = ?", VALUES(NUMBER(RECORD_TYPE)));
}

BuildFacts row_build(const Rows *rows, int column)
{
    return (BuildFacts){
        string_copy(row_text(rows, column)),     string_copy(row_text(rows, column + 1)),
        string_copy(row_text(rows, column + 2)), string_copy(row_text(rows, column + 3)),
        (uint32_t)row_number(rows, column + 4),  string_copy(row_text(rows, column + 5)),
        string_copy(row_text(rows, column + 6)), string_copy(row_text(rows, column + 7)),
    };
}

void store_read_build(Store *store, BuildFacts *build)
{
    Rows rows = query(store, "SELECT * FROM build", NULL);
    *build = (BuildFacts){0};
    if (rows_next(&rows) && row_number(&rows, 4) <= EDGES_MAX)
        *build = row_build(&rows, 0);
    else
        database_fail(store, "the record of its build is damaged");
    rows_end(&rows);
}

void build_facts_free(BuildFacts *build)
{
    free(build->target);
    free(build->version);
    free(build->hash);
    free(build->extension);
    free(build->command);
    free(build->recipe);
    free(build->commit);
    *build = (BuildFacts){0};
}

void store_read_stats(Store *store, Stats *stats)
{
    for (size_t i = 0; i < COUNT_OF(STATS); i++)
        *(uint64_t *)((char *)stats + STATS[i].offset) = query_number(
            store, "SELECT value FROM figures WHERE name = ?", VALUES(TEXT(STATS[i].name)));
}

void store_write_stats(Store *store, const Stats *stats)
{
    for (size_t i = 0; i < COUNT_OF(STATS); i++) {
        uint64_t value = *(const uint64_t *)((const char *)stats + STATS[i].offset);
        execute(store,
                "INSERT INTO figures VALUES (?1, ?2)"
                " ON CONFLICT DO UPDATE SET value = ?2 WHERE value != ?2",
                VALUES(TEXT(STATS[i].name), NUMBER(value)));
    }
}

void store_add_timeline_point(Store *store, uint64_t second, const Stats *stats)
{
    const Progress *progress = &stats->progress;
    execute(store, "REPLACE INTO timeline VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            VALUES(NUMBER(second), NUMBER(progress->workers), NUMBER(progress->execs),
                   NUMBER(progress->programs), NUMBER(progress->valid), NUMBER(stats->timeouts),
                   NUMBER(progress->edges), NUMBER(progress->corpus), NUMBER(progress->types),
                   NUMBER(stats->signatures), NUMBER(progress->crashes)));
}

uint64_t store_high_water(Store *store, uint64_t worker)
{
    return query_number(store, "SELECT batch FROM workers WHERE id = ?", VALUES(NUMBER(worker)));
}

void store_note_batch(Store *store, const Batch *batch, uint64_t now)
{
    execute(store,
            "INSERT INTO workers VALUES (?1, ?2, ?3, ?4, ?5, iif(?6, NULL, ?7),"
            " (SELECT value FROM figures WHERE name = 'microseconds'))"
            " ON CONFLICT DO UPDATE SET execs = execs + iif(?4 > batch, ?5, 0),"
            " batch = max(batch, ?4), heard = excluded.heard, seen = excluded.seen",
            VALUES(NUMBER(batch->worker), TEXT(batch->worker_name), NUMBER(batch->jobs),
                   NUMBER(batch->number), NUMBER(batch->added.execs), NUMBER(batch->leaving),
                   NUMBER(now)));
}

uint64_t store_expire_workers(Store *store, uint64_t since)
{
    execute(store, "UPDATE workers SET heard = NULL WHERE heard < ?",
            VALUES(NUMBER(MIN(since, INT64_MAX))));
    return query_number(store, "SELECT count(*) FROM workers WHERE heard IS NOT NULL", NULL);
}

TimelinePoint *store_read_timeline(Store *store)
{
    TimelinePoint *points = NULL;
    Rows rows = query(store, "SELECT * FROM timeline ORDER BY second", NULL);
    while (rows_next(&rows)) {
        TimelinePoint point = {row_number(&rows, 0), row_number(&rows, 1), row_number(&rows, 2),
                               row_number(&rows, 3), row_number(&rows, 4), row_number(&rows, 5),
                               row_number(&rows, 6), row_number(&rows, 7), row_number(&rows, 8),
                               row_number(&rows, 9), row_number(&rows, 10)};
        arrput(points, point);
    }
    return points;
}
