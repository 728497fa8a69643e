#include "master/store/journal.h"

#include "common/containers.h"
#include "master/store/database.h"

enum { CACHED_RECORDS = 4096, CACHED_SIZE_MAX = 2048 };

typedef struct {
    uint64_t position;
    Buffer packed;
} CachedRecord;

struct PageCache {
    CachedRecord records[CACHED_RECORDS];
};

bool store_has_record(Store *store, RecordKind kind, uint64_t key)
{
    return query_number(store, "SELECT 1 FROM journal WHERE kind = ? AND key = ?",
                        VALUES(NUMBER(kind), NUMBER(key)));
}

/* The attribute that a record tells of, or 0. */
static uint64_t attribute_of(const Record *record)
{
    if (record->kind == RECORD_SIGNATURE)
        return attribute_key_hash(&record->signature.attribute);
    if (record->kind == RECORD_SWEEP)
        return attribute_key_hash(&record->sweep.attribute);
    return record->kind == RECORD_HINT ? attribute_key_hash(&record->hint.attribute) : 0;
}

void store_put_record(Store *store, const Record *record, uint64_t key, uint64_t finder)
{
    AUTO_BUFFER Buffer packed = database_pack(store, record);
    execute(store,
            "REPLACE INTO journal (kind, key, worker, attribute, hint, record)"
            " VALUES (?, ?, ?, nullif(?, 0), ?, ?)",
            VALUES(NUMBER(record->kind), NUMBER(key), NUMBER(finder), NUMBER(attribute_of(record)),
                   TEXT(record->kind == RECORD_HINT ? record->hint.kind : ""), BLOB(&packed)));
}

void store_drop_record(Store *store, RecordKind kind, uint64_t key)
{
    execute(store, "DELETE FROM journal WHERE kind = ? AND key = ?",
            VALUES(NUMBER(kind), NUMBER(key)));
}

void store_drop_crash_records(Store *store, uint64_t bucket)
{
    execute(store,
            "DELETE FROM journal WHERE kind = ?1 AND key IN"
            " (SELECT ?2 UNION SELECT alias FROM aliases WHERE bucket = ?2)",
            VALUES(NUMBER(RECORD_CRASH), NUMBER(bucket)));
}

PageCache *page_cache_new(void)
{
    return allocate(sizeof(PageCache));
}

void page_cache_free(PageCache *cache)
{
    for (size_t i = 0; cache && i < CACHED_RECORDS; i++)
        buffer_free(&cache->records[i].packed);
    free(cache);
}

/* The journal has a program without what the table of programs has. A reader gets that too, so that
 * it can hand the program back to a master that has lost it. */
static void complete_program(Store *store, ProgramRecord *program)
{
    Rows rows = query(store, "SELECT source, edges FROM programs WHERE id = ?",
                      VALUES(NUMBER(program->id)));
    while (rows_next(&rows)) {
        buffer_add_text(&program->source, row_bytes(&rows, 0));
        program->edge_count = (uint32_t)row_number(&rows, 1);
    }
}

static void add_to_page(Rows *rows, PageCache *cache, uint64_t position, Buffer *page)
{
    CachedRecord *cached = &cache->records[position % CACHED_RECORDS];
    if (cached->position == position) {
        buffer_add(page, cached->packed.data, cached->packed.size);
        return;
    }
    Record record;
    Error error;
    if (!row_record(rows, 3, (RecordKind)row_number(rows, 2), &record))
        return;
    if (record.kind == RECORD_PROGRAM)
        complete_program(rows->store, &record.program);
    size_t start = page->size;
    /* A worker that is far behind must not push out the latest. */
    if (record_pack(&record, page, &error) && page->size - start <= CACHED_SIZE_MAX &&
        position > cached->position) {
        cached->position = position;
        buffer_clear(&cached->packed);
        buffer_add(&cached->packed, page->data + start, page->size - start);
    }
    record_free(&record);
}

bool store_read_page(Store *store, PageCache *cache, uint64_t reader, uint64_t *position,
                     Buffer *page)
{
    Rows rows = query(store,
                      "SELECT position, worker, kind, record FROM journal"
                      " WHERE position > ? ORDER BY position",
                      VALUES(NUMBER(*position)));
    while (page->size < PAGE_SIZE_FULL && rows_next(&rows)) {
        *position = row_number(&rows, 0);
        if (row_number(&rows, 1) != reader)
            add_to_page(&rows, cache, *position, page);
    }
    rows_end(&rows);
    return page->size >= PAGE_SIZE_FULL;
}

bool store_find_record(Store *store, RecordKind kind, uint64_t key, Record *record)
{
    Rows rows = query(store, "SELECT record FROM journal WHERE kind = ? AND key = ?",
                      VALUES(NUMBER(kind), NUMBER(key)));
    bool found = rows_next(&rows) && row_record(&rows, 0, kind, record);
    rows_end(&rows);
    return found;
}

Record *store_read_records(Store *store, RecordKind kind, uint64_t *position, uint32_t limit)
{
    Record *records = NULL, record;
    uint32_t count = 0;
    Rows rows = query(store,
                      "SELECT position, record FROM journal WHERE position IN (SELECT position"
                      " FROM journal WHERE kind = ? AND +position > ? ORDER BY +position LIMIT ?)"
                      " ORDER BY position",
                      VALUES(NUMBER(kind), NUMBER(*position), NUMBER(limit)));
    for (*position = 0; rows_next(&rows);) {
        if (++count == limit)
            *position = row_number(&rows, 0);
        if (row_record(&rows, 1, kind, &record))
            arrput(records, record);
    }
    return records;
}
