#include "worker/replica.h"

#include <pthread.h>
#include <stdatomic.h>

#include "common/containers.h"

typedef struct {
    uint64_t key; /* attribute_key_hash() */
    AttributeCount count;
    uint64_t version;
} AttributeTotal;

typedef struct {
    Record record;
    size_t readings;
} Item;

struct Replica {
    pthread_mutex_t journal_lock;
    Item **journal; /* NULL where a program was */
    size_t readers;
    atomic_size_t programs;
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

static void item_free(Item **item)
{
    if (*item)
        record_free(&(*item)->record);
    free(*item);
    *item = NULL;
}

void replica_free(Replica *replica)
{
    array_each (item, replica->journal)
        item_free(item);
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
    Item *kept = allocate(sizeof *kept);
    kept->record = *record;
    memset(record, 0, sizeof *record);
    if (kept->record.kind == RECORD_PROGRAM) {
        buffer_free(&kept->record.program.source);
        replica->programs++;
    }
    pthread_mutex_lock(&replica->journal_lock);
    arrput(replica->journal, kept);
    replica->length++;
    pthread_mutex_unlock(&replica->journal_lock);
}

void replica_add_reader(Replica *replica)
{
    replica->readers++;
}

const Record *replica_next(Replica *replica, ReplicaPlace *place)
{
    if (place->next >= replica->length && !place->holds_program)
        return NULL;
    pthread_mutex_lock(&replica->journal_lock);
    if (place->holds_program && ++replica->journal[place->next - 1]->readings == replica->readers) {
        item_free(&replica->journal[place->next - 1]);
        replica->programs--;
    }
    const Record *record =
        place->next < replica->length ? &replica->journal[place->next++]->record : NULL;
    pthread_mutex_unlock(&replica->journal_lock);
    place->holds_program = record && record->kind == RECORD_PROGRAM;
    return record;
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
