#include "worker/sync/replay_log.h"

#include "common/containers.h"

enum { MEBIBYTE = 1024 * 1024 };

/* Each has room of its own, so that reading a large corpus does not push out a crash. */
typedef enum {
    QUEUE_CRASHES,
    QUEUE_OWN_FINDS,
    QUEUE_OTHER_FINDS,
    QUEUE_HITS,
    QUEUE_COUNT
} QueueKind;

static const size_t QUEUE_SIZE_MAX[QUEUE_COUNT] = {
    [QUEUE_CRASHES] = (size_t)32 * MEBIBYTE,
    [QUEUE_OWN_FINDS] = (size_t)32 * MEBIBYTE,
    [QUEUE_OTHER_FINDS] = (size_t)16 * MEBIBYTE,
    [QUEUE_HITS] = (size_t)16 * MEBIBYTE,
};

typedef struct Entry {
    struct Entry *next;
    uint64_t batch;
    size_t size;
    char bytes[]; /* a packed record, or the CrashCounts of a batch */
} Entry;

typedef struct {
    Entry *oldest, *newest;
    size_t size;
} Queue;

struct ReplayLog {
    Queue queues[QUEUE_COUNT];
    uint64_t dropped; /* the last batch of which something is no longer kept */
};

ReplayLog *replay_log_new(void)
{
    return allocate(sizeof(ReplayLog));
}

static void push(Queue *queue, Entry *entry)
{
    entry->next = NULL;
    *(queue->oldest ? &queue->newest->next : &queue->oldest) = entry;
    queue->newest = entry;
    queue->size += sizeof *entry + entry->size;
}

static Entry *pop(Queue *queue)
{
    Entry *entry = queue->oldest;
    queue->oldest = entry->next;
    queue->size -= sizeof *entry + entry->size;
    return entry;
}

void replay_log_free(ReplayLog *log)
{
    for (QueueKind kind = 0; kind < QUEUE_COUNT; kind++)
        while (log->queues[kind].oldest)
            free(pop(&log->queues[kind]));
    free(log);
}

static void add(ReplayLog *log, QueueKind kind, uint64_t batch, const void *bytes, size_t size)
{
    Queue *queue = &log->queues[kind];
    Entry *entry = allocate(sizeof *entry + size);
    entry->batch = batch;
    entry->size = size;
    memcpy(entry->bytes, bytes, size);
    push(queue, entry);
    while (queue->oldest && queue->size > QUEUE_SIZE_MAX[kind]) {
        log->dropped = MAX(log->dropped, queue->oldest->batch);
        free(pop(queue));
    }
}

void replay_log_add_record(ReplayLog *log, uint64_t batch, const Record *record, Origin origin)
{
    QueueKind finds = origin == FOUND_HERE ? QUEUE_OWN_FINDS : QUEUE_OTHER_FINDS;
    AUTO_BUFFER Buffer packed = {0};
    Error error;
    if (record_pack(record, &packed, &error))
        add(log, record_is_finding(record) ? QUEUE_CRASHES : finds, batch, packed.data,
            packed.size);
}

void replay_log_add_hits(ReplayLog *log, uint64_t batch, const CrashCount *hits)
{
    if (arrlen(hits) > 0)
        add(log, QUEUE_HITS, batch, hits, arrlenu(hits) * sizeof *hits);
}

static void requeue(const Entry *entry, QueueKind kind, Outbox *outbox)
{
    if (kind != QUEUE_HITS) {
        outbox_add_packed(outbox, kind == QUEUE_CRASHES, entry->bytes, entry->size);
        return;
    }
    Counters counts = {0};
    memcpy(arraddnptr(counts.crashes, entry->size / sizeof(CrashCount)), entry->bytes, entry->size);
    outbox_count(outbox, &counts);
}

bool replay_log_requeue(ReplayLog *log, uint64_t batch, Outbox *outbox)
{
    for (QueueKind kind = 0; kind < QUEUE_COUNT; kind++) {
        Queue *queue = &log->queues[kind], kept = {0};
        while (queue->oldest) {
            Entry *entry = pop(queue);
            if (entry->batch <= batch) {
                push(&kept, entry);
            } else {
                requeue(entry, kind, outbox);
                free(entry);
            }
        }
        *queue = kept;
    }
    return log->dropped <= batch;
}
