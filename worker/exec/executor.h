/* Runs scripts in one of a build's binaries, inside a sandbox, and restarts it whenever it must.
 * Scripts go in batches, since a hand-over between processes costs as much as a short script. */
#pragma once

#include <stdatomic.h>

#include "common/buffer.h"
#include "common/error.h"
#include "common/text.h"
#include "worker/target/build.h"

enum { BATCH_MAX = 128, FREE_RARITY_MAX = 255 };

typedef enum {
    RUN_EDGES = 1 << 0, /* list the edges even if none is new */
    RUN_FRESH = 1 << 1, /* in an interpreter that holds no trace of another script */
    RUN_ALONE =
        1 << 2, /* the same, and the interpreter shuts down after it, as a stock one would */
    RUN_COMPARISONS = 1 << 3,
    /* Crash on purpose: a driver faults after the script, and the stock binary is aborted if its
     * time runs out. */
    RUN_FAULT = 1 << 4,
} RunFlag;

typedef enum {
    OUTCOME_RETURNED,
    OUTCOME_RAISED,
    OUTCOME_TIMED_OUT,
    OUTCOME_OUT_OF_MEMORY,
    OUTCOME_HEAP_DAMAGED, /* the fast binary saw a bad write, which only ASan can explain */
    OUTCOME_EXITED,       /* `code` is the status; a sanitizer's report ends in an exit too */
    OUTCOME_SIGNALLED,    /* `code` is the signal */
    OUTCOME_LOST,         /* nothing is known: the sandbox died, or the executor was stopped */
} Outcome;

typedef struct {
    Buffer script;
    Buffer query; /* an expression for the prelude to answer after the script, or empty */
    unsigned flags;
    uint32_t milliseconds;
} RunRequest;

/* What the instrumentation saw of a run. */
typedef struct {
    bool has_new_edge;
    uint32_t *edges; /* in rising order, if one is new or RUN_EDGES was set */
    /* FREE_RARITY_MAX if it freed memory from a call stack that no script had; one less for each
     * script that had. */
    uint32_t free_site_rarity;
    Buffer comparisons; /* a constant and what it was compared with, in turn; NUL after each */
} Feedback;

/* {0} is a run, and it may be used many times. All but the request comes from the interpreter, so
 * it may be any bytes. */
typedef struct {
    RunRequest request;
    Outcome outcome;
    int code;
    int line; /* of the statement that raised, or 0 */
    uint32_t microseconds;
    uint32_t age;  /* how many scripts before this one have left traces in the interpreter */
    uint64_t site; /* the same for most runs that crash in the same way, or 0 */
    Buffer error;  /* the exception, or the last output of an interpreter that ended */
    Buffer answer;
    Feedback feedback;
} Run;

void run_free(Run *run);
/* Forgets the result. */
void run_reset(Run *run);

typedef struct {
    const Build *build;
    VariantId binary;
    Text prelude; /* empty for none; it must outlive the executor */
    /* Fuzzing refuses large allocations, which are slow. A crash is verified without that. */
    bool caps_allocations;
    const atomic_bool *stop; /* optional: once set, runs end at once as OUTCOME_LOST */
} ExecutorOptions;

typedef struct Executor Executor;

/* The interpreter starts with the first run. */
Executor *executor_new(const ExecutorOptions *plan);
void executor_free(Executor *executor);

/* Runs at most BATCH_MAX scripts, in order. Fails only if the interpreter cannot be started. */
bool executor_run(Executor *executor, Run *runs, size_t count, Error *error);

/* Of the binary, once it has run something; 0 if it has no coverage. */
uint32_t executor_edge_count(const Executor *executor);
/* An edge stays new until it is marked here. */
void executor_mark_seen(Executor *executor, uint32_t edge);
bool executor_has_seen(const Executor *executor, uint32_t edge);
