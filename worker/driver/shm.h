/* The shared memory between a worker and a driver. They take turns: the worker writes a batch of
 * requests into Requests, which the driver can only read, and the driver fills in Replies. A
 * program's wild write can land in Replies, so the worker checks all that it reads there. */
#pragma once

#include <linux/filter.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "worker/driver/experiment.h"
#include "worker/driver/tracepoint.h"

enum {
    SHM_VERSION = 1,
    SHM_DESCRIPTOR = 3,
    SHM_BATCH_MAX = 128,
    SHM_TEXT_SIZE = 4 * 1024 * 1024,
    SHM_EDGES_MAX = 4 * 1024 * 1024,
    SHM_FILTER_MAX = 256,
    SHM_REPLY_MAX = 1024 * 1024,
    SHM_OUTPUT_MAX = 96 * 1024,
    SHM_ALIGNMENT = 64 * 1024, /* the largest page size */
    TICK_MICROSECONDS = 1000,
};

typedef enum { TURN_DRIVER, TURN_WORKER } Turn;

typedef struct {
    uint32_t start;
    uint32_t size;
} Span;

typedef enum {
    REQUEST_EDGES = 1 << 0,       /* list the edges even if none is new */
    REQUEST_FRESH = 1 << 1,       /* in an interpreter that holds no trace of another script */
    REQUEST_ALONE = 1 << 2,       /* the same, and the interpreter shuts down after it */
    REQUEST_COMPARISONS = 1 << 3, /* list the constants that strings were compared with */
    REQUEST_FAULT = 1 << 4,       /* crash after the script, to show that a crash is seen */
    REQUEST_NO_EDGES = 1 << 5,    /* nobody will read its edges */
    REQUEST_TOLERANT = 1 << 7,    /* it may share a restore with the batches before and after it */
} RequestFlag;

typedef struct {
    Span script; /* in Requests.text, before a NUL */
    Span query;  /* the same; empty if there is none */
    uint32_t flags;
    uint32_t ticks; /* the time limit */
} Request;

typedef enum {
    REPLY_NONE,
    REPLY_RETURNED,
    REPLY_RAISED,
    REPLY_TIMED_OUT,
    REPLY_OUT_OF_MEMORY,
    REPLY_HEAP_DAMAGED,
    REPLY_EXITED,    /* `code` is the exit status */
    REPLY_SIGNALLED, /* `code` is the signal */
} ReplyKind;

typedef struct {
    uint32_t kind;
    int32_t code;
    int32_t line;          /* of the exception, or 0 */
    uint32_t microseconds; /* of the script alone */
    uint32_t age;          /* scripts whose traces the interpreter still held when this one began */
    uint32_t has_new_edge;
    uint32_t free_site_rarity;
    uint64_t site; /* a rough identity of a fault or of heap damage, or 0 */
    Span error;    /* in Replies.text: the exception, or the last output of a process that ended */
    Span answer;
    Span comparisons; /* a constant and what it was compared with, in turn; NUL after each */
    Span edges;       /* in Replies.edges */
} Reply;

typedef struct {
    uint32_t version;
    Span prelude;
    uint32_t allocation_max; /* bytes, in one call of malloc */
    uint32_t memory_max;     /* bytes that programs may add to the fork server's child */
    uint32_t filter_length;
    struct sock_filter filter[SHM_FILTER_MAX];
    uint32_t count;
    Request requests[SHM_BATCH_MAX];
    char text[SHM_TEXT_SIZE];
    _Alignas(64) uint8_t unseen[SHM_EDGES_MAX]; /* 0xff for each edge that would be new */
    Experiment experiments[SHM_BATCH_MAX];
    Span tracepoints[SHM_BATCH_MAX]; /* in `text` */
} Requests;

/* How an interpreter is made fresh again, from the best way to the last. */
typedef enum {
    RESET_SNAPSHOT,
    RESET_FORK,    /* a new child of the started interpreter; between two it stays warm */
    RESET_RESTART, /* the same, but each child starts the interpreter by itself */
} Reset;

typedef struct {
    _Atomic uint32_t turn; /* a futex; the driver has the first, to start up */
    uint32_t edge_count;
    uint32_t done;       /* replies that are complete */
    uint32_t is_running; /* whether the request after those has begun */
    uint32_t text_size;
    uint32_t edges_size;
    Reply replies[SHM_BATCH_MAX];
    char text[SHM_TEXT_SIZE];
    uint32_t edges[SHM_EDGES_MAX];
    uint32_t reset; /* a Reset, which only the preloaded runtime sets; it outlasts a server */
    Observation observations[SHM_BATCH_MAX];
    Span reports[SHM_BATCH_MAX]; /* in `report_text`; they outlast a crash */
    uint32_t report_text_size;
    char report_text[SHM_TEXT_SIZE];
} Replies;

typedef struct {
    Requests requests;
    char to_next_page[SHM_ALIGNMENT - sizeof(Requests) % SHM_ALIGNMENT];
    Replies replies;
} SharedMemory;

_Static_assert(offsetof(SharedMemory, replies) == SHM_TEXT_SIZE + SHM_EDGES_MAX + SHM_ALIGNMENT,
               "a stored build has its runtime in it, so both halves may grow only at their ends");
