#include "master/store/crashes.h"

#include "common/containers.h"
#include "master/store/database.h"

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
            "UPDATE crashes SET hits = hits + ?, came_back = state = 'fixed' WHERE bucket = ?",
            VALUES(NUMBER(added->hits), NUMBER(added->bucket)));
}

bool store_find_sample(Store *store, uint64_t bucket, CrashRecord *sample)
{
    Record record;
    Rows rows = query(store, "SELECT record FROM samples WHERE bucket = ?", VALUES(NUMBER(bucket)));
    bool found = rows_next(&rows) && row_record(&rows, 0, RECORD_CRASH, &record);
    rows_end(&rows);
    if (found)
        *sample = record.crash;
    return found;
}

void store_put_sample(Store *store, const CrashRecord *sample, bool listed)
{
    Buffer packed = {0};
    Error error;
    if (!record_pack(&(Record){RECORD_CRASH, .crash = *sample}, &packed, &error))
        database_blame(store, error.message);
    execute(store, "REPLACE INTO samples VALUES (?, ?)",
            VALUES(NUMBER(sample->bucket), BLOB(&packed)));
    execute(store,
            "UPDATE crashes SET class = ?, listed = ?, build = (SELECT hash FROM build)"
            " WHERE bucket = ?",
            VALUES(NUMBER(sample->class), NUMBER(listed), NUMBER(sample->bucket)));
    buffer_free(&packed);
}

bool store_sample_is_stale(Store *store, uint64_t bucket)
{
    return query_number(store, "SELECT 1 FROM crashes, build WHERE bucket = ? AND build != hash",
                        VALUES(NUMBER(bucket)));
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

bool store_find_bucket(Store *store, uint64_t mask, uint64_t bits, uint64_t *bucket)
{
    *bucket =
        query_number(store, "SELECT bucket FROM crashes WHERE bucket & ? = ? AND listed NOT NULL",
                     VALUES(NUMBER(mask), NUMBER(bits)));
    return *bucket != 0;
}

void store_set_state(Store *store, uint64_t bucket, const char *state, const char *link,
                     uint64_t original)
{
    execute(store,
            "UPDATE crashes SET state = ?2, link = iif(?5 OR ?2 = 'new', ?3, link),"
            " duplicate_of = nullif(?4, 0), came_back = 0 WHERE bucket = ?1",
            VALUES(NUMBER(bucket), TEXT(state), TEXT(link ? link : ""), NUMBER(original),
                   NUMBER(link != NULL)));
}

bool store_leads_to(Store *store, uint64_t bucket, uint64_t original)
{
    return query_number(store,
                        "WITH RECURSIVE chain (bucket) AS (VALUES (?1)"
                        " UNION SELECT duplicate_of FROM crashes JOIN chain USING (bucket))"
                        " SELECT 1 FROM chain WHERE bucket = ?2",
                        VALUES(NUMBER(bucket), NUMBER(original)));
}

#define SELECT_BUCKETS                                                                             \
    "SELECT record, state, link, duplicate_of, came_back, max(hits, 1), second, builds.*"          \
    " FROM crashes JOIN samples USING (bucket) LEFT JOIN builds ON hash = build"

static Bucket *read_buckets(Rows rows)
{
    Bucket *buckets = NULL;
    Record record;
    while (rows_next(&rows))
        if (row_record(&rows, 0, RECORD_CRASH, &record))
            arrput(buckets, ((Bucket){record.crash, string_copy(row_text(&rows, 1)),
                                      string_copy(row_text(&rows, 2)), row_number(&rows, 3),
                                      row_number(&rows, 4), row_number(&rows, 5),
                                      row_number(&rows, 6), row_build(&rows, 7)}));
    return buckets;
}

Bucket *store_read_buckets(Store *store, bool all)
{
    return read_buckets(query(
        store,
        SELECT_BUCKETS " WHERE listed OR ?"
                       " ORDER BY listed DESC, state IN ('new', 'reported') OR came_back DESC,"
                       " class, second, bucket",
        VALUES(NUMBER(all))));
}

Bucket *store_read_bucket(Store *store, uint64_t bucket)
{
    return read_buckets(query(store, SELECT_BUCKETS " WHERE bucket = ?", VALUES(NUMBER(bucket))));
}

void buckets_free(Bucket *buckets)
{
    array_each (bucket, buckets) {
        crash_record_free(&bucket->sample);
        free(bucket->state);
        free(bucket->link);
        build_facts_free(&bucket->build);
    }
    arrfree(buckets);
}
