#include "master/store/journal.h"

#include "master/store/database.h"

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
    return record->kind == RECORD_HINT ? attribute_key_hash(&record->hint.attribute) : 0;
}

void store_put_record(Store *store, const Record *record, uint64_t key, uint64_t finder)
{
    Buffer packed = {0};
    Error error;
    if (!record_pack(record, &packed, &error))
        database_blame(store, error.message);
    execute(store,
            "REPLACE INTO journal (kind, key, worker, attribute, hint, record)"
            " VALUES (?, ?, ?, nullif(?, 0), ?, ?)",
            VALUES(NUMBER(record->kind), NUMBER(key), NUMBER(finder), NUMBER(attribute_of(record)),
                   TEXT(record->kind == RECORD_HINT ? record->hint.kind : ""), BLOB(&packed)));
    buffer_free(&packed);
}

void store_drop_record(Store *store, RecordKind kind, uint64_t key)
{
    execute(store, "DELETE FROM journal WHERE kind = ? AND key = ?",
            VALUES(NUMBER(kind), NUMBER(key)));
}

bool store_read_page(Store *store, uint64_t reader, uint64_t *position, Buffer *page)
{
    Rows rows = query(store,
                      "SELECT position, iif(worker = ?, NULL, record) FROM journal"
                      " WHERE position > ? ORDER BY position",
                      VALUES(NUMBER(reader), NUMBER(*position)));
    while (page->size < PAGE_SIZE_FULL && rows_next(&rows)) {
        Scanner record = row_bytes(&rows, 1);
        buffer_add(page, record.next, record.left);
        *position = row_number(&rows, 0);
    }
    rows_end(&rows);
    return page->size >= PAGE_SIZE_FULL;
}

void store_each_record(Store *store, RecordKind kind, RecordVisitor *visit, void *context)
{
    Record record;
    Rows rows = query(store, "SELECT record FROM journal WHERE kind = ? ORDER BY position",
                      VALUES(NUMBER(kind)));
    while (rows_next(&rows)) {
        if (!row_record(&rows, 0, kind, &record))
            continue;
        visit(&record, context);
        record_free(&record);
    }
}
