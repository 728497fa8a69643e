/* Gives one fuzz thread's programs to the oracles, and their suspects to triage. Each oracle has a
 * queue, which grows while its variant is being compiled, and a share of the time, which follows
 * the new bugs that it brings for its cost. */
#pragma once

#include "worker/triage/dedup.h"

typedef struct Oracles Oracles;

/* All that it is given must outlive it. With `is_plain`, there is only the crash oracle. */
Oracles *oracles_new(const Build *build, FuzzState *state, Dedup *dedup, bool is_plain);
void oracles_free(Oracles *oracles);
bool oracles_check(const Oracles *oracles, Error *error);

/* Earns each its share of this much fuzzing. */
void oracles_credit(Oracles *oracles, uint64_t microseconds);
/* Queues the program for those that want it. Returns what that costs, in fast runs. */
uint32_t oracles_offer(Oracles *oracles, const OracleInput *input, Rng *rng);
/* Each runs one batch, if its queue is long enough and it has the time. */
void oracles_run_if_due(Oracles *oracles);

/* The crash oracle runs all that it has queued, for up to ten seconds, even after a stop. */
void oracles_drain(Oracles *oracles);
/* Of the crash oracle. */
bool oracles_have_backlog(const Oracles *oracles);

typedef struct {
    uint64_t key;   /* a kept program's id */
    uint32_t value; /* the oracles that have yet to judge it, as bits like those of `judged_by` */
} Backlog;

/* A hash map, for the caller to free. */
Backlog *oracles_unjudged(const Oracles *oracles);

/* Adds the executions and each oracle's yield since the last call. Returns their time. */
uint64_t oracles_take_counts(Oracles *oracles, Counters *counters);
/* Shares the time anew, by the yields of the whole campaign. */
void oracles_weigh(Oracles *oracles, const OracleCount *totals);
