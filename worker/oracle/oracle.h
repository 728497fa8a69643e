/* An oracle sees bugs that the fast variant does not. It is a variant, a share of the time, and a
 * judgement: some of the fuzzer's programs run again on that variant, in a warm interpreter. To add
 * one, write a file like asan.c and list it in the table of oracle.c. */
#pragma once

#include "worker/triage/dedup.h"

/* A program that ran to its end, or raised, on the fast variant. */
typedef struct {
    const Program *program;
    const Run *run;
    bool is_kept; /* for the corpus; every oracle then runs it */
    bool targets_memory_bugs;
    uint64_t *new_crashes; /* is raised later, if the program turns out to be one */
} OracleInput;

typedef struct {
    VariantId variant;
    double share;      /* of the time that fuzzing takes */
    uint32_t slowdown; /* of its variant, against the fast one */
    /* Below 0 if it has no use for the program. Up to 1, the more the oracle may overdraw its share
     * to run it. */
    double (*urgency)(const OracleInput *input, Rng *rng);
    /* Is given each run on its variant, in order. Returns whether it is a new bug. */
    bool (*judge)(Dedup *dedup, const Program *program, const Run *run);
} Oracle;

extern const Oracle ASAN_ORACLE;

/* One fuzz thread's oracles, each with its interpreter and its queue. A queue grows for as long as
 * its variant is being compiled. */
typedef struct Oracles Oracles;

/* All that it is given must outlive it. `stop` may be NULL. */
Oracles *oracles_new(const Build *build, const Language *language, Dedup *dedup,
                     const atomic_bool *stop);
void oracles_free(Oracles *oracles);
bool oracles_check(const Oracles *oracles, Error *error);

/* Earns each its share of this much fuzzing. */
void oracles_credit(Oracles *oracles, uint64_t microseconds);
/* Queues the program for those that want it. Returns what that costs, in fast runs. */
uint32_t oracles_offer(Oracles *oracles, const OracleInput *input, Rng *rng);
/* Each runs one batch, if its queue is long enough. */
void oracles_run_if_due(Oracles *oracles);
/* Those that are ready run all that is queued, for up to ten seconds, even after a stop. */
void oracles_drain(Oracles *oracles);
bool oracles_have_backlog(const Oracles *oracles);
/* The executions since the last call. */
uint64_t oracles_take_execs(Oracles *oracles);
