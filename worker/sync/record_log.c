#include "worker/sync/record_log.h"

#include <pthread.h>
#include <stdatomic.h>

#include "common/containers.h"

typedef struct {
    uint64_t key; /* attribute_key_hash() */
    AttributeCount count;
    uint64_t version;
} AttributeTotal;

struct ReplicaItem {
    Record record;
    atomic_size_t passed; /* by so many readers; the last of them frees it */
    _Atomic(ReplicaItem *) next;
};

struct Replica {
    ReplicaItem *oldest; /* at first an empty one, on which every reader starts */
    size_t readers;
    atomic_size_t programs;
    pthread_mutex_t newest_lock;
    ReplicaItem *newest;

    _Atomic uint64_t version; /* of the totals */
    pthread_mutex_t totals_lock;
    Counters totals;            /* but for the attributes */
    AttributeTotal *attributes; /* a hash map */
};

Replica *replica_new(void)
{
    Replica *replica = allocate(sizeof *replica);
    replica->oldest = replica->newest = allocate(sizeof *replica->newest);
    replica->oldest->record.kind = RECORD_KIND_COUNT;
    pthread_mutex_init(&replica->newest_lock, NULL);
    pthread_mutex_init(&replica->totals_lock, NULL);
    return replica;
}

static void drop_oldest(Replica *replica)
{
    ReplicaItem *item = replica->oldest;
    replica->oldest = item->next;
    replica->programs -= item->record.kind == RECORD_PROGRAM;
    record_free(&item->record);
    free(item);
}

void replica_free(Replica *replica)
{
    while (replica->oldest)
        drop_oldest(replica);
    for (ptrdiff_t i = 0; i < hmlen(replica->attributes); i++)
        attribute_key_free(&replica->attributes[i].count.attribute);
    hmfree(replica->attributes);
    counters_free(&replica->totals);
    pthread_mutex_destroy(&replica->newest_lock);
    pthread_mutex_destroy(&replica->totals_lock);
    free(replica);
}

void replica_add(Replica *replica, Record *record)
{
    ReplicaItem *kept = allocate(sizeof *kept);
    kept->record = *record;
    memset(record, 0, sizeof *record);
    if (kept->record.kind == RECORD_PROGRAM) {
        buffer_free(&kept->record.program.source);
        replica->programs++;
    }
    pthread_mutex_lock(&replica->newest_lock);
    replica->newest->next = kept;
    replica->newest = kept;
    pthread_mutex_unlock(&replica->newest_lock);
}

void replica_add_reader(Replica *replica)
{
    replica->readers++;
}

const Record *replica_next(Replica *replica, ReplicaPlace *place)
{
    ReplicaItem *last = place->last ? place->last : replica->oldest, *next = last->next;
    if (!next)
        return NULL;
    place->last = next;
    if (++last->passed == replica->readers)
        drop_oldest(replica);
    return &next->record;
}

size_t replica_unread_programs(const Replica *replica)
{
    return replica->programs;
}

void replica_set_totals(Replica *replica, Counters *totals)
{
    pthread_mutex_lock(&replica->totals_lock);
    uint64_t version = ++replica->version;
    array_each (count, totals->attributes) {
        AttributeTotal total = {attribute_key_hash(&count->attribute), *count, version};
        AttributeTotal *earlier = hmgetp_null(replica->attributes, total.key);
        if (earlier) {
            attribute_key_free(&earlier->count.attribute);
            *earlier = total;
        } else {
            hmputs(replica->attributes, total);
        }
    }
    arrfree(totals->attributes);
    counters_free(&replica->totals);
    replica->totals = *totals;
    pthread_mutex_unlock(&replica->totals_lock);
    *totals = (Counters){0};
}

static void copy_totals(const Replica *replica, uint64_t since, Counters *copy)
{
    *copy = counters_copy_but_attributes(&replica->totals);
    for (ptrdiff_t i = 0; i < hmlen(replica->attributes); i++)
        if (replica->attributes[i].version > since)
            arrput(copy->attributes, attribute_count_copy(&replica->attributes[i].count));
}

bool replica_totals(Replica *replica, uint64_t *version, Counters *totals)
{
    if (*version == replica->version)
        return false;
    pthread_mutex_lock(&replica->totals_lock);
    copy_totals(replica, *version, totals);
    *version = replica->version;
    pthread_mutex_unlock(&replica->totals_lock);
    return true;
}
