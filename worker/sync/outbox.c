#include "worker/sync/outbox.h"

#include <pthread.h>
#include <stdatomic.h>

#include "common/clock.h"
#include "common/containers.h"
#include "common/log.h"
#include "worker/sync/counters.h"

enum { PAGES_MAX = 64 };

typedef struct {
    Buffer *pages; /* the oldest first */
    size_t copied; /* bytes, from the start of the first */
} Queue;

struct Outbox {
    pthread_mutex_t lock;
    Queue crashes, finds;
    CounterSums sums;
    AttributeCount *released;
    int threads;           /* that are fuzzing */
    uint64_t timed_until;  /* by clock_microseconds() */
    uint64_t microseconds; /* with any thread fuzzing */
    atomic_bool warned_of_bounds;
};

Outbox *outbox_new(void)
{
    Outbox *outbox = allocate(sizeof *outbox);
    pthread_mutex_init(&outbox->lock, NULL);
    return outbox;
}

static Queue *queue_of(Outbox *outbox, bool crashes)
{
    return crashes ? &outbox->crashes : &outbox->finds;
}

static void queue_free(Queue *queue)
{
    array_each (page, queue->pages)
        buffer_free(page);
    arrfree(queue->pages);
}

void outbox_free(Outbox *outbox)
{
    queue_free(&outbox->crashes);
    queue_free(&outbox->finds);
    sums_free(&outbox->sums);
    counters_free(&(Counters){.attributes = outbox->released});
    pthread_mutex_destroy(&outbox->lock);
    free(outbox);
}

void outbox_add_packed(Outbox *outbox, bool is_crash, const char *record, size_t size)
{
    pthread_mutex_lock(&outbox->lock);
    Queue *queue = queue_of(outbox, is_crash);
    if (arrlen(queue->pages) == 0 || arrlast(queue->pages).size >= PAGE_SIZE_FULL)
        arrput(queue->pages, (Buffer){0});
    buffer_add(&arrlast(queue->pages), record, size);
    pthread_mutex_unlock(&outbox->lock);
}

void outbox_add(Outbox *outbox, const Record *record)
{
    AUTO_BUFFER Buffer packed = {0};
    Error error;
    if (record_pack(record, &packed, &error))
        outbox_add_packed(outbox, record_is_finding(record), packed.data, packed.size);
    else if (!atomic_exchange(&outbox->warned_of_bounds, true))
        log_line(LOG_WARNING, "not every find will reach the master: %s", error.message);
}

bool outbox_is_full(Outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    bool is_full = arrlen(outbox->crashes.pages) + arrlen(outbox->finds.pages) > PAGES_MAX;
    pthread_mutex_unlock(&outbox->lock);
    return is_full;
}

void outbox_count(Outbox *outbox, Counters *added)
{
    pthread_mutex_lock(&outbox->lock);
    sums_add(&outbox->sums, added);
    pthread_mutex_unlock(&outbox->lock);
}

static void update_time(Outbox *outbox)
{
    uint64_t now = clock_microseconds();
    if (outbox->threads > 0)
        outbox->microseconds += now - outbox->timed_until;
    outbox->timed_until = now;
}

void outbox_clock(Outbox *outbox, int change)
{
    pthread_mutex_lock(&outbox->lock);
    update_time(outbox);
    outbox->threads += change;
    pthread_mutex_unlock(&outbox->lock);
}

void outbox_release_attributes(Outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    AUTO_ARRAY AttributeCount *counts = sums_take_attributes(&outbox->sums);
    array_each (count, counts)
        arrput(outbox->released, *count);
    pthread_mutex_unlock(&outbox->lock);
}

bool outbox_fill(Outbox *outbox, Batch *batch)
{
    pthread_mutex_lock(&outbox->lock);
    update_time(outbox);
    batch->microseconds = outbox->microseconds;
    outbox->microseconds = 0;
    Queue *queue = queue_of(outbox, arrlen(outbox->crashes.pages) > 0);
    if (arrlen(queue->pages) > 0) {
        batch->records = queue->pages[0];
        queue->copied -= MIN(queue->copied, batch->records.size);
        arrdel(queue->pages, 0);
    }
    batch->added = sums_take_rest(&outbox->sums);
    while (arrlen(outbox->released) > 0 && arrlen(batch->added.attributes) < ATTRIBUTE_COUNTS_MAX)
        arrput(batch->added.attributes, arrpop(outbox->released));
    bool more = arrlen(outbox->crashes.pages) > 0 || arrlen(outbox->finds.pages) > 0 ||
                arrlen(outbox->released) > 0;
    pthread_mutex_unlock(&outbox->lock);
    return more;
}

void outbox_copy_fresh(Outbox *outbox, bool crashes, Buffer *fresh)
{
    pthread_mutex_lock(&outbox->lock);
    const Queue *queue = queue_of(outbox, crashes);
    size_t to_skip = queue->copied;
    array_each (page, queue->pages) {
        size_t skipped = MIN(to_skip, page->size);
        buffer_add(fresh, page->data + skipped, page->size - skipped);
        to_skip -= skipped;
    }
    pthread_mutex_unlock(&outbox->lock);
}

void outbox_mark_copied(Outbox *outbox, bool crashes, size_t size)
{
    pthread_mutex_lock(&outbox->lock);
    queue_of(outbox, crashes)->copied += size;
    pthread_mutex_unlock(&outbox->lock);
}

void outbox_unmark_copies(Outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    outbox->crashes.copied = outbox->finds.copied = 0;
    pthread_mutex_unlock(&outbox->lock);
}

bool outbox_has_copies(Outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    bool has = outbox->crashes.copied > 0 || outbox->finds.copied > 0;
    pthread_mutex_unlock(&outbox->lock);
    return has;
}

Counters outbox_copy_counts(Outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    const Counters *sums = &outbox->sums.sums;
    Counters copy = counters_copy_but_attributes(sums);
    for (size_t i = 0; i < MIN(arrlenu(sums->attributes), ATTRIBUTE_COUNTS_MAX); i++)
        arrput(copy.attributes, attribute_count_copy(&sums->attributes[i]));
    pthread_mutex_unlock(&outbox->lock);
    return copy;
}
