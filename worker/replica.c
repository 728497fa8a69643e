#include "worker/replica.h"

#include <pthread.h>
#include <stdatomic.h>

#include "common/containers.h"

typedef struct {
    uint64_t key; /* attribute_key_hash() */
    AttributeCount count;
    uint64_t version;
} AttributeTotal;

struct Replica {
    pthread_mutex_t journal_lock;
    Record **journal;
    /* These two let a reader that is up to date, as nearly all are, go without a lock. */
    atomic_size_t length;
    _Atomic uint64_t version;

    pthread_mutex_t totals_lock;
    Counters totals;            /* but for the attributes */
    AttributeTotal *attributes; /* a hash map */
};

Replica *replica_new(void)
{
    Replica *replica = allocate(sizeof *replica);
    pthread_mutex_init(&replica->journal_lock, NULL);
    pthread_mutex_init(&replica->totals_lock, NULL);
    return replica;
}

void replica_free(Replica *replica)
{
    array_each (record, replica->journal) {
        record_free(*record);
        free(*record);
    }
    arrfree(replica->journal);
    for (ptrdiff_t i = 0; i < hmlen(replica->attributes); i++)
        attribute_key_free(&replica->attributes[i].count.attribute);
    hmfree(replica->attributes);
    counters_free(&replica->totals);
    pthread_mutex_destroy(&replica->journal_lock);
    pthread_mutex_destroy(&replica->totals_lock);
    free(replica);
}

void replica_add(Replica *replica, Record *record)
{
    Record *kept = allocate(sizeof *kept);
    *kept = *record;
    memset(record, 0, sizeof *record);
    if (kept->kind == RECORD_PROGRAM)
        buffer_free(&kept->program.source);
    pthread_mutex_lock(&replica->journal_lock);
    arrput(replica->journal, kept);
    replica->length++;
    pthread_mutex_unlock(&replica->journal_lock);
}

const Record *replica_next(Replica *replica, size_t *place)
{
    if (*place >= replica->length)
        return NULL;
    pthread_mutex_lock(&replica->journal_lock);
    const Record *record = replica->journal[(*place)++];
    pthread_mutex_unlock(&replica->journal_lock);
    return record;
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
    const Counters *totals = &replica->totals;
    *copy = (Counters){totals->execs, totals->programs, totals->valid, totals->timeouts};
    array_each (count, totals->crashes)
        arrput(copy->crashes, *count);
    array_each (count, totals->mutators) {
        arrput(copy->mutators, *count);
        arrlast(copy->mutators).name = string_copy(count->name);
    }
    for (ptrdiff_t i = 0; i < hmlen(replica->attributes); i++) {
        if (replica->attributes[i].version <= since)
            continue;
        AttributeCount count = replica->attributes[i].count;
        count.attribute =
            attribute_key_make(count.attribute.owner, count.attribute.kind, count.attribute.name);
        arrput(copy->attributes, count);
    }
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
