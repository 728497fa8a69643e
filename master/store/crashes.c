#include "master/store/crashes.h"

#include <stdio.h>

#include "common/containers.h"
#include "master/store/database.h"
#include "proto/crash.h"

bool store_has_bucket(Store *store, uint64_t bucket)
{
    return query_number(store, "SELECT 1 FROM crashes WHERE bucket = ?", VALUES(NUMBER(bucket)));
}

void store_add_bucket(Store *store, uint64_t bucket, uint64_t second)
{
    execute(store, "INSERT INTO crashes (bucket, second) VALUES (?, ?)",
            VALUES(NUMBER(bucket), NUMBER(second)));
}

void store_count_hits(Store *store, const CrashCount *added)
{
    execute(store,
            "UPDATE crashes SET hits = hits + ?, retest = '',"
            " came_back = came_back OR (state = 'fixed' AND marked_on IS NOT hash),"
            " first_commit = coalesce(first_commit, git_commit),"
            " last_commit = coalesce(git_commit, last_commit) FROM build WHERE bucket = ?",
            VALUES(NUMBER(added->hits), NUMBER(added->bucket)));
    store_restart_bisections(store, added->bucket);
}

/* SQL for the hash of the build that a reproducer ran on, from its `build`; and the reverse. */
#define HASH_OF_BUILD "coalesce(nullif(?, ''), (SELECT hash FROM build))"
#define EARLIER_BUILD "nullif(build, (SELECT hash FROM build))"

static Buffer pack_reproducer(Store *store, uint64_t bucket, const CrashRecord *crash)
{
    Record record = {RECORD_CRASH, .crash = *crash};
    record.crash.bucket = bucket;
    return database_pack(store, &record);
}

/* The row starts with the record and EARLIER_BUILD. */
static bool row_reproducer(Rows *rows, CrashRecord *crash)
{
    Record record;
    if (!row_record(rows, 0, RECORD_CRASH, &record))
        return false;
    *crash = record.crash;
    free(crash->build);
    crash->build = string_copy(row_text(rows, 1));
    return true;
}

void store_put_best(Store *store, uint64_t bucket, const CrashRecord *best)
{
    AUTO_BUFFER Buffer packed = pack_reproducer(store, bucket, best);
    execute(store, "REPLACE INTO samples VALUES (?, ?)", VALUES(NUMBER(bucket), BLOB(&packed)));
    AUTO_FREE char *title = crash_title(best);
    execute(store,
            "UPDATE crashes SET class = ?, listed = ?, refused = ?, title = ?, place = ?,"
            " retest = '', build = " HASH_OF_BUILD " WHERE bucket = ?",
            VALUES(NUMBER(best->class), NUMBER(crash_is_listed(best)),
                   NUMBER(crash_is_refused(best)), TEXT(title), TEXT(crash_place(best)),
                   TEXT(best->build ? best->build : ""), NUMBER(bucket)));
    execute(store,
            "UPDATE crashes SET first_commit = coalesce(first_commit, git_commit),"
            " last_commit = coalesce(last_commit, git_commit)"
            " FROM builds WHERE bucket = ? AND hash = crashes.build",
            VALUES(NUMBER(bucket)));
    store_start_cause_bisection(store, bucket);
}

void store_put_others(Store *store, uint64_t bucket, const CrashRecord *const *others)
{
    execute(store, "DELETE FROM reproducers WHERE bucket = ?", VALUES(NUMBER(bucket)));
    array_each (other, others) {
        AUTO_BUFFER Buffer packed = pack_reproducer(store, bucket, *other);
        execute(
            store, "INSERT INTO reproducers VALUES (NULL, ?, " HASH_OF_BUILD ", ?)",
            VALUES(NUMBER(bucket), TEXT((*other)->build ? (*other)->build : ""), BLOB(&packed)));
    }
}

void store_add_alias(Store *store, uint64_t alias, uint64_t bucket)
{
    execute(store, "INSERT OR IGNORE INTO aliases VALUES (?, ?)",
            VALUES(NUMBER(alias), NUMBER(bucket)));
}

uint64_t store_resolve_alias(Store *store, uint64_t key)
{
    uint64_t bucket =
        query_number(store, "SELECT bucket FROM aliases WHERE alias = ?", VALUES(NUMBER(key)));
    return bucket ? bucket : key;
}

uint64_t store_find_bucket(Store *store, const char *id)
{
    uint64_t digits;
    if (!crash_id_parse(id, &digits))
        return 0;
    return query_number(store,
                        "SELECT bucket FROM crashes WHERE bucket & ? = ? AND listed NOT NULL",
                        VALUES(NUMBER(CRASH_ID_MASK), NUMBER(digits)));
}

void store_set_fixed(Store *store, uint64_t bucket)
{
    execute(store,
            "UPDATE crashes SET state = 'fixed', came_back = 0, marked_on = NULL WHERE bucket = ?",
            VALUES(NUMBER(bucket)));
}

void store_set_retest(Store *store, uint64_t bucket, const char *retest)
{
    execute(
        store,
        "UPDATE crashes SET retest = ?, retested_on = (SELECT hash FROM build) WHERE bucket = ?",
        VALUES(TEXT(retest), NUMBER(bucket)));
}

static CrashRecord *read_others(Store *store, uint64_t bucket)
{
    CrashRecord *others = NULL, other;
    Rows rows = query(store,
                      "SELECT record, " EARLIER_BUILD " FROM reproducers WHERE bucket = ?"
                      " ORDER BY position",
                      VALUES(NUMBER(bucket)));
    while (rows_next(&rows))
        if (row_reproducer(&rows, &other))
            arrput(others, other);
    return others;
}

#define SELECT_BUCKETS                                                                             \
    "SELECT record, " EARLIER_BUILD                                                                \
    ", state, link, duplicate_of, came_back, max(hits, 1), second,"                                \
    " retest, first_commit, last_commit, bug, builds.*"                                            \
    " FROM crashes JOIN samples USING (bucket) LEFT JOIN builds ON hash = build"

static Bucket *read_buckets(Rows rows)
{
    Bucket *buckets = NULL;
    CrashRecord best;
    while (rows_next(&rows)) {
        if (!row_reproducer(&rows, &best))
            continue;
        Bucket bucket = {
            .best = best,
            .state = string_copy(row_text(&rows, 2)),
            .link = string_copy(row_text(&rows, 3)),
            .duplicate_of = row_number(&rows, 4),
            .came_back = row_number(&rows, 5),
            .hits = row_number(&rows, 6),
            .second = row_number(&rows, 7),
            .retest = string_copy(row_text(&rows, 8)),
            .first_commit = string_copy(row_text(&rows, 9)),
            .last_commit = string_copy(row_text(&rows, 10)),
            .bug = row_number(&rows, 11),
            .build = row_build(&rows, 12),
            .introduced = store_read_bisected(rows.store, best.bucket, false),
            .fixed_by = store_read_bisected(rows.store, best.bucket, true),
            .others = read_others(rows.store, best.bucket),
        };
        arrput(buckets, bucket);
    }
    return buckets;
}

Bucket *store_read_buckets(Store *store, bool all)
{
    return read_buckets(query(store,
                              SELECT_BUCKETS " WHERE listed OR ?"
                                             " ORDER BY listed DESC, " CRASH_IS_OPEN " DESC,"
                                             " class, " WRONG_RESULT_RANK ", second, bucket",
                              VALUES(NUMBER(all))));
}

Bucket *store_read_late_buckets(Store *store)
{
    return read_buckets(query(store,
                              SELECT_BUCKETS " WHERE listed AND " EARLIER_BUILD " NOT NULL"
                                             " AND retested_on IS NOT (SELECT hash FROM build)",
                              NULL));
}

Bucket *store_read_bucket(Store *store, uint64_t bucket)
{
    return read_buckets(query(store, SELECT_BUCKETS " WHERE bucket = ?", VALUES(NUMBER(bucket))));
}

Bucket *store_read_members(Store *store, uint64_t bug)
{
    return read_buckets(
        query(store, SELECT_BUCKETS " WHERE bug = ? ORDER BY second, bucket", VALUES(NUMBER(bug))));
}

void buckets_free(Bucket *buckets)
{
    array_each (bucket, buckets) {
        crash_record_free(&bucket->best);
        free(bucket->state);
        free(bucket->link);
        build_facts_free(&bucket->build);
        free(bucket->retest);
        free(bucket->first_commit);
        free(bucket->last_commit);
        bisected_free(&bucket->introduced);
        bisected_free(&bucket->fixed_by);
        array_each (other, bucket->others)
            crash_record_free(other);
        arrfree(bucket->others);
    }
    arrfree(buckets);
}

void store_add_pending(Store *store, const PendingCrash *pending, uint64_t second)
{
    execute(store, "INSERT INTO pending_crashes VALUES (?, ?, ?)",
            VALUES(NUMBER(pending->key), NUMBER(pending->dedup_key), NUMBER(second)));
}

void store_backdate_bucket(Store *store, uint64_t bucket, uint64_t pending_key)
{
    execute(store,
            "UPDATE crashes SET second = pending.second FROM pending_crashes AS pending"
            " WHERE bucket = ? AND key = ? AND pending.second < crashes.second",
            VALUES(NUMBER(bucket), NUMBER(pending_key)));
}

bool store_remove_pending(Store *store, uint64_t key)
{
    return execute(store, "DELETE FROM pending_crashes WHERE key = ?", VALUES(NUMBER(key)));
}

bool store_has_pending_alike(Store *store, uint64_t dedup_key)
{
    return query_number(store, "SELECT 1 FROM pending_crashes WHERE dedup_key = ?",
                        VALUES(NUMBER(dedup_key)));
}

uint64_t *store_read_pending(Store *store)
{
    return query_numbers(store, "SELECT key FROM pending_crashes");
}

void store_forget_triaged(Store *store, uint64_t kept)
{
    execute(store,
            "DELETE FROM journal WHERE position IN (SELECT position FROM journal WHERE kind = ?"
            " AND key NOT IN (SELECT key FROM pending_crashes)"
            " ORDER BY +position DESC LIMIT -1 OFFSET ?)",
            VALUES(NUMBER(RECORD_PENDING_CRASH), NUMBER(kept)));
}

#define NOTICE_TRIGGER(event, column, condition)                                                   \
    "CREATE TEMP TRIGGER IF NOT EXISTS notice_" #event " AFTER UPDATE OF " column " ON crashes"    \
    " WHEN new.listed AND " condition " BEGIN REPLACE INTO webhook_queue"                          \
    " SELECT NULL, new.bucket, " #event ", git_commit FROM build; END"

#define NO_OTHER(condition)                                                                        \
    " NOT EXISTS (SELECT 1 FROM crashes WHERE bug = new.bug AND bucket != new.bucket "             \
    "AND " condition ")"

_Static_assert(EVENT_CAME_BACK == 1 && EVENT_FIXED == 2, "the SQL below names these by number");

void store_start_webhook_queue(Store *store)
{
    database_script(store,
                    NOTICE_TRIGGER(0, "listed", "old.listed IS NOT 1 AND" NO_OTHER("listed")));
    database_script(
        store,
        NOTICE_TRIGGER(1, "came_back", "new.came_back > old.came_back AND" NO_OTHER("came_back")));
    /* What a user marks is no news. */
    database_script(
        store, NOTICE_TRIGGER(2, "state",
                              "new.state = 'fixed' AND new.marked_on IS NULL AND old.bug = new.bug"
                              " AND (old.state != 'fixed' OR old.came_back)"
                              " AND (SELECT git_commit FROM build) NOT NULL"));
}

Notice *store_read_webhook_queue(Store *store)
{
    Notice *notices = NULL;
    for (Rows rows = query(store, "SELECT * FROM webhook_queue ORDER BY id", NULL);
         rows_next(&rows);) {
        Notice notice = {row_number(&rows, 0), row_number(&rows, 1),
                         (CrashEvent)MIN(row_number(&rows, 2), EVENT_FIXED)};
        snprintf(notice.commit, sizeof notice.commit, "%s", row_text(&rows, 3));
        arrput(notices, notice);
    }
    return notices;
}

void store_dequeue_webhook(Store *store, uint64_t id)
{
    execute(store, "DELETE FROM webhook_queue WHERE id = ?", VALUES(NUMBER(id)));
}
