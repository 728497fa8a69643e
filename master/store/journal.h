/* Every record that workers are to have, packed, in the order in which it came. Within a kind a key
 * names one record. */
#pragma once

#include "master/store/store.h"

bool store_has_record(Store *store, RecordKind kind, uint64_t key);
/* Replaces the key's record, if it has one, so that every worker reads it again. */
void store_put_record(Store *store, const Record *record, uint64_t key, uint64_t finder);
/* If it returns true, the caller frees the record. */
bool store_find_record(Store *store, RecordKind kind, uint64_t key, Record *record);
void store_drop_record(Store *store, RecordKind kind, uint64_t key);
/* Under each of the bucket's keys. The bucket itself stays, with its reproducers. */
void store_drop_crash_records(Store *store, uint64_t bucket);

/* The records that were last put in pages, since every worker asks for the latest. It must be
 * replaced after a commit that failed, whose positions are given out again. */
typedef struct PageCache PageCache;

PageCache *page_cache_new(void);
void page_cache_free(PageCache *cache);

/* Appends what follows `*position`, but for the reader's own finds, and moves the position on.
 * Returns true if it stopped because the page was full. */
bool store_read_page(Store *store, PageCache *cache, uint64_t reader, uint64_t *position,
                     Buffer *page);

/* Up to `limit` records beyond a position of the journal, for records_free(). It moves the position
 * on, or to 0 if it came to the end. */
Record *store_read_records(Store *store, RecordKind kind, uint64_t *position, uint32_t limit);
