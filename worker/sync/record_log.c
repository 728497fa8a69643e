#include "worker/sync/record_log.h"

#include <pthread.h>
#include <stdatomic.h>

#include "common/containers.h"

typedef struct {
    uint64_t key; /* attribute_key_hash() */
    AttributeCount count;
    uint64_t version;
} AttributeTotal;

struct RecordLogItem {
    Record record;
    atomic_size_t passed; /* by so many readers; the last of them frees it */
    _Atomic(RecordLogItem *) next;
};

struct RecordLog {
    RecordLogItem *oldest; /* at first an empty one, on which every reader starts */
    size_t readers;
    atomic_size_t programs;
    pthread_mutex_t newest_lock;
    RecordLogItem *newest;

    _Atomic uint64_t version; /* of the totals */
    pthread_mutex_t totals_lock;
    Counters totals;            /* but for the attributes */
    AttributeTotal *attributes; /* a hash map */
};

RecordLog *record_log_new(void)
{
    RecordLog *record_log = allocate(sizeof *record_log);
    record_log->oldest = record_log->newest = allocate(sizeof *record_log->newest);
    record_log->oldest->record.kind = RECORD_KIND_COUNT;
    pthread_mutex_init(&record_log->newest_lock, NULL);
    pthread_mutex_init(&record_log->totals_lock, NULL);
    return record_log;
}

static void drop_oldest(RecordLog *record_log)
{
    RecordLogItem *item = record_log->oldest;
    record_log->oldest = item->next;
    record_log->programs -= item->record.kind == RECORD_PROGRAM;
    record_free(&item->record);
    free(item);
}

void record_log_free(RecordLog *record_log)
{
    while (record_log->oldest)
        drop_oldest(record_log);
    for (ptrdiff_t i = 0; i < hmlen(record_log->attributes); i++)
        attribute_key_free(&record_log->attributes[i].count.attribute);
    hmfree(record_log->attributes);
    counters_free(&record_log->totals);
    pthread_mutex_destroy(&record_log->newest_lock);
    pthread_mutex_destroy(&record_log->totals_lock);
    free(record_log);
}

void record_log_add(RecordLog *record_log, Record *record)
{
    RecordLogItem *kept = allocate(sizeof *kept);
    kept->record = *record;
    memset(record, 0, sizeof *record);
    if (kept->record.kind == RECORD_PROGRAM) {
        buffer_free(&kept->record.program.source);
        record_log->programs++;
    }
    pthread_mutex_lock(&record_log->newest_lock);
    record_log->newest->next = kept;
    record_log->newest = kept;
    pthread_mutex_unlock(&record_log->newest_lock);
}

void record_log_add_reader(RecordLog *record_log)
{
    record_log->readers++;
}

const Record *record_log_next(RecordLog *record_log, RecordLogPlace *place)
{
    RecordLogItem *last = place->last ? place->last : record_log->oldest, *next = last->next;
    if (!next)
        return NULL;
    place->last = next;
    if (++last->passed == record_log->readers)
        drop_oldest(record_log);
    return &next->record;
}

size_t record_log_unread_programs(const RecordLog *record_log)
{
    return record_log->programs;
}

void record_log_set_totals(RecordLog *record_log, Counters *totals)
{
    pthread_mutex_lock(&record_log->totals_lock);
    uint64_t version = ++record_log->version;
    array_each (count, totals->attributes) {
        AttributeTotal total = {attribute_key_hash(&count->attribute), *count, version};
        AttributeTotal *earlier = hmgetp_null(record_log->attributes, total.key);
        if (earlier) {
            attribute_key_free(&earlier->count.attribute);
            *earlier = total;
        } else {
            hmputs(record_log->attributes, total);
        }
    }
    arrfree(totals->attributes);
    counters_free(&record_log->totals);
    record_log->totals = *totals;
    pthread_mutex_unlock(&record_log->totals_lock);
    *totals = (Counters){0};
}

static void copy_totals(const RecordLog *record_log, uint64_t since, Counters *copy)
{
    *copy = counters_copy_but_attributes(&record_log->totals);
    for (ptrdiff_t i = 0; i < hmlen(record_log->attributes); i++)
        if (record_log->attributes[i].version > since)
            arrput(copy->attributes, attribute_count_copy(&record_log->attributes[i].count));
}

bool record_log_totals(RecordLog *record_log, uint64_t *version, Counters *totals)
{
    if (*version == record_log->version)
        return false;
    pthread_mutex_lock(&record_log->totals_lock);
    copy_totals(record_log, *version, totals);
    *version = record_log->version;
    pthread_mutex_unlock(&record_log->totals_lock);
    return true;
}
