/* Shares the time among the mutators by what each has lately yielded for its cost, within bounds
 * that starve none. {0} is a scheduler. */
#pragma once

#include "worker/mutate/mutators.h"

typedef struct {
    double programs, valid, cost, yield; /* recent: they fade */
    MutatorCount unsent;                 /* without its name */
    uint64_t late_crashes; /* that the sanitizer found after their programs were noted */
} MutatorStats;

typedef struct {
    Features without;
    MutatorStats stats[MUTATOR_COUNT];
    double totals[MUTATOR_COUNT];
    uint64_t programs;
    size_t recent_valid;
    double validity_pressure;      /* how much a mutator's validity counts */
    size_t programs_without_yield; /* in a row, while all are still generated */
} Scheduler;

const Mutator *scheduler_pick(Scheduler *scheduler, Rng *rng);
/* The count is of one program, and has no name. */
void scheduler_note(Scheduler *scheduler, const Mutator *mutator, MutatorCount count);
/* Appends what was noted since the last call. */
void scheduler_take_unsent(Scheduler *scheduler, MutatorCount **counts);
