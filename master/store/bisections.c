#include "master/store/bisections.h"

#include "common/containers.h"
#include "master/store/database.h"

/* One bucket stands for its bug. */
#define START_BISECTION(is_fix, clean)                                                             \
    "INSERT INTO bisections (bucket, is_fix, record, crashing, clean)"                             \
    " SELECT bucket, " is_fix ", record, own.git_commit, " clean                                   \
    " FROM crashes JOIN samples USING (bucket) JOIN builds AS own ON hash = crashes.build"         \
    " WHERE bucket = ? AND bug = bucket AND listed AND own.git_commit NOT NULL"

/* A new crash has most likely come with the last move. */
#define COMMIT_BEFORE                                                                              \
    "(SELECT git_commit FROM builds WHERE rowid < own.rowid ORDER BY rowid DESC LIMIT 1)"

/* One that ended because its script never crashed gets another try with the better script. */
#define BEGIN_AGAIN_IF_IN_VAIN                                                                     \
    " ON CONFLICT DO UPDATE SET record = excluded.record, crashing = excluded.crashing,"           \
    " clean = excluded.clean, is_done = 0, found = NULL, note = NULL"                              \
    " WHERE is_done AND runs = 0 AND coalesce(found, '') = ''"

void store_start_cause_bisection(Store *store, uint64_t bucket)
{
    execute(store, START_BISECTION("0", COMMIT_BEFORE) BEGIN_AGAIN_IF_IN_VAIN,
            VALUES(NUMBER(bucket)));
}

/* A fix that was found outside the campaign has no `clean` until the campaign has come to it. */
void store_start_fix_bisection(Store *store, uint64_t bucket)
{
    execute(
        store,
        START_BISECTION(
            "1", "(SELECT git_commit FROM build)") " AND (SELECT git_commit FROM build) NOT NULL"
                                                   " ON CONFLICT DO UPDATE SET clean = "
                                                   "coalesce(clean, excluded.clean)",
        VALUES(NUMBER(bucket)));
}

static void drop_unused_verdicts(Store *store)
{
    execute(store,
            "DELETE FROM verdicts"
            " WHERE bisection NOT IN (SELECT id FROM bisections WHERE NOT is_done)",
            NULL);
}

void store_restart_bisections(Store *store, uint64_t bucket)
{
    const Value *key = VALUES(NUMBER(bucket));
    if (!query_number(
            store, "SELECT 1 FROM bisections WHERE bucket = ? AND is_fix AND clean NOT NULL", key))
        return;
    execute(store, "DELETE FROM bisections WHERE bucket = ?", key);
    drop_unused_verdicts(store);
    /* Otherwise it starts when a script of this build arrives. */
    if (query_number(store, "SELECT 1 FROM crashes, build WHERE bucket = ? AND build = hash", key))
        store_start_cause_bisection(store, bucket);
}

static StoredVerdict *read_verdicts(Store *store, uint64_t id)
{
    StoredVerdict *verdicts = NULL;
    Rows rows = query(store, "SELECT git_commit, verdict FROM verdicts WHERE bisection = ?",
                      VALUES(NUMBER(id)));
    while (rows_next(&rows)) {
        StoredVerdict verdict = {string_copy(row_text(&rows, 0)), (uint32_t)row_number(&rows, 1)};
        arrput(verdicts, verdict);
    }
    return verdicts;
}

#define IS_WAITING "NOT is_done AND (is_fix OR state NOT IN ('ignored', 'duplicate'))"

/* Those that have not begun come first, since their commit is still built; then fixes, whose ranges
 * are short; then the latest crashes, which are the likeliest to be young. */
Bisection *store_read_bisections(Store *store, uint32_t limit)
{
    Bisection *bisections = NULL;
    AUTO_ARRAY uint64_t *garbled = NULL;
    Record record;
    Rows rows = query(store,
                      "SELECT id, is_fix, record, crashing, clean, runs"
                      " FROM bisections JOIN crashes USING (bucket) WHERE " IS_WAITING
                      " ORDER BY runs > 0, is_fix DESC, id DESC LIMIT ?",
                      VALUES(NUMBER(limit)));
    while (rows_next(&rows)) {
        uint64_t id = row_number(&rows, 0);
        if (!row_record(&rows, 2, RECORD_CRASH, &record)) {
            arrput(garbled, id);
            continue;
        }
        Bisection bisection = {id,
                               row_number(&rows, 1),
                               record.crash,
                               string_copy(row_text(&rows, 3)),
                               string_copy(row_text(&rows, 4)),
                               (uint32_t)row_number(&rows, 5),
                               read_verdicts(store, id)};
        arrput(bisections, bisection);
    }
    array_each (id, garbled)
        store_end_bisection(store, *id, &(Bisected){"", "its stored script is garbled"});
    return bisections;
}

void bisections_free(Bisection *bisections)
{
    array_each (bisection, bisections) {
        crash_record_free(&bisection->crash);
        free(bisection->crashing);
        free(bisection->clean);
        array_each (verdict, bisection->verdicts)
            free(verdict->commit);
        arrfree(bisection->verdicts);
    }
    arrfree(bisections);
}

uint64_t store_count_bisections(Store *store)
{
    return query_number(
        store, "SELECT count(*) FROM bisections JOIN crashes USING (bucket) WHERE " IS_WAITING,
        NULL);
}

void store_set_bisection_runs(Store *store, uint64_t id, uint32_t runs)
{
    execute(store, "UPDATE bisections SET runs = ? WHERE id = ?", VALUES(NUMBER(runs), NUMBER(id)));
}

void store_add_verdict(Store *store, uint64_t id, const StoredVerdict *verdict)
{
    execute(store,
            "REPLACE INTO verdicts SELECT id, ?, ? FROM bisections WHERE id = ? AND NOT is_done",
            VALUES(TEXT(verdict->commit), NUMBER(verdict->verdict), NUMBER(id)));
}

bool store_end_bisection(Store *store, uint64_t id, const Bisected *result)
{
    bool has_ended = execute(store,
                             "UPDATE bisections SET is_done = 1, record = NULL, found = ?, note = ?"
                             " WHERE id = ? AND NOT is_done",
                             VALUES(TEXT(result->commit), TEXT(result->note), NUMBER(id)));
    drop_unused_verdicts(store);
    return has_ended;
}

void store_set_bisected(Store *store, uint64_t bucket, bool is_fix, const Bisected *result)
{
    execute(store,
            "INSERT INTO bisections (bucket, is_fix, is_done, found, note)"
            " VALUES (?1, ?2, 1, ?3, ?4)"
            " ON CONFLICT DO UPDATE SET is_done = 1, record = NULL, found = ?3, note = ?4",
            VALUES(NUMBER(bucket), NUMBER(is_fix), TEXT(result->commit), TEXT(result->note)));
    drop_unused_verdicts(store);
}

Bisected store_read_bisected(Store *store, uint64_t bucket, bool is_fix)
{
    Rows rows = query(store, "SELECT found, note FROM bisections WHERE bucket = ? AND is_fix = ?",
                      VALUES(NUMBER(bucket), NUMBER(is_fix)));
    bool exists = rows_next(&rows);
    Bisected bisected = {string_copy(exists ? row_text(&rows, 0) : ""),
                         string_copy(exists ? row_text(&rows, 1) : "")};
    rows_end(&rows);
    return bisected;
}

void bisected_free(Bisected *bisected)
{
    free(bisected->commit);
    free(bisected->note);
    *bisected = (Bisected){0};
}
