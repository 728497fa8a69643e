/* Picks the next mutator, by the coverage that each has lately yielded for its cost, within bounds
 * that starve none. {0} is a scheduler. */
#pragma once

#include "worker/mutate/mutators.h"

typedef struct {
    double programs, valid, cost, yield; /* they decay, so recent programs count most */
    MutatorCount unsent;                 /* without its name */
    uint64_t late_crashes;               /* that an oracle found after their programs were noted */
} MutatorStats;

typedef struct {
    Features without;
    MutatorStats stats[MUTATOR_COUNT];
    double totals[MUTATOR_COUNT];
    uint64_t programs;
    size_t recent_valid;
    double validity_pressure;      /* the exponent of a mutator's validity in its weight */
    size_t programs_without_yield; /* in a row, before mutation begins */
} Scheduler;

const Mutator *scheduler_pick(Scheduler *scheduler, Rng *rng);
/* The count is of one program, and has no name. */
void scheduler_note(Scheduler *scheduler, const Mutator *mutator, MutatorCount count);
/* Appends what was noted since the last call. */
void scheduler_take_unsent(Scheduler *scheduler, MutatorCount **counts);
