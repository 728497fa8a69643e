/* What an executor is asked, and what comes back: the part of executor.h that the protocols share.
 */
#pragma once

#include <stdatomic.h>

#include "common/buffer.h"
#include "common/error.h"
#include "common/text.h"
#include "worker/driver/experiment.h"
#include "worker/target/build.h"

enum { BATCH_MAX = 128, FREE_RARITY_MAX = 255 };

typedef enum {
    RUN_EDGES = 1 << 0, /* list the edges even if none is new */
    RUN_FRESH = 1 << 1, /* in an interpreter that holds no trace of another script */
    RUN_ALONE = 1 << 2, /* the same, and it shuts down afterwards, as a stock one would */
    RUN_COMPARISONS = 1 << 3,
    /* Crash on purpose: a driver faults after the script, and the stock binary is aborted if its
     * time runs out. */
    RUN_FAULT = 1 << 4,
    RUN_NO_EDGES = 1 << 5,   /* nobody will read its edges, which spares it their breakpoints */
    RUN_BACKGROUND = 1 << 6, /* the executor's own empty script, which does not count in `age` */
    RUN_TOLERANT = 1 << 7,   /* it may share a restore with the batches before and after it */
} RunFlag;

typedef enum {
    OUTCOME_RETURNED,
    OUTCOME_RAISED,
    OUTCOME_TIMED_OUT, /* `code` is 1 if the script was blocked, and 0 if it was computing */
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
    /* Only the runtime heeds these: */
    Experiment experiment;
    Text tracepoints; /* an array of Tracepoints, which is borrowed */
} RunRequest;

/* What the instrumentation saw of a run. */
typedef struct {
    bool has_new_edge;
    uint32_t *edges; /* in rising order, if one is new or RUN_EDGES was set */
    /* FREE_RARITY_MAX if it freed memory from a call stack that no script had, and could not
     * protect it; one less for each script that had. */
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
    uint32_t age;        /* how many scripts before this one have left traces in the interpreter */
    uint64_t fault_hash; /* the same for most runs that crash in the same way, or 0 */
    Buffer error;        /* the exception, or the last output of an interpreter that ended */
    Buffer query_result;
    Feedback feedback;
    Observation observation; /* } of its experiment, */
    Buffer reports;          /* } however it ended */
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
