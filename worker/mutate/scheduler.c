#include "worker/mutate/scheduler.h"

#include <math.h>

enum {
    /* Reflecta 4.1: mutation begins once this many generated programs in a row bring nothing. */
    PROGRAMS_WITHOUT_YIELD_MAX = 100,
    /* With thousands of global functions, that would take minutes. */
    GENERATED_PROGRAMS_MAX = 4000,
    REFRESH_PROGRAMS = 2048,
    /* The stats decay to this total yield, so they reach further back as finds become rare. */
    REMEMBERED_YIELD = 400,
    TYPE_YIELD = 2,
    CRASH_YIELD = 20,
};

/* A mutator starts as if it had yielded this much at the average rate. */
static const double PRIOR_YIELD = 4;
static const double BOOST_MIN = 0.35;
static const double MEMORY_BUG_BOOST_MIN = 0.9;
static const double BOOST_MAX = 3;
/* While fewer than this share of programs are valid, the mutators that write invalid ones lose more
 * and more weight. */
static const double VALIDITY_GOAL = 0.74;
static const double PRESSURE_GAIN = 1;
static const double PRESSURE_MAX = 3;
static const double PENALTY_FLOOR = 0.05;
static const double FAILING_PENALTY_FLOOR = 0.7;
static const double MEMORY_BUG_PENALTY_FLOOR = 0.4;

static double weight_of(const Mutator *mutator, const MutatorStats *stats, double average_rate,
                        double validity_pressure)
{
    double boost = (stats->yield + PRIOR_YIELD) / (stats->cost * average_rate + PRIOR_YIELD);
    boost = fmin(fmax(boost, mutator->targets_memory_bugs ? MEMORY_BUG_BOOST_MIN : BOOST_MIN),
                 BOOST_MAX);
    double validity = (stats->valid + 1) / (stats->programs + 1);
    double floor = mutator->is_bound_to_fail      ? FAILING_PENALTY_FLOOR
                   : mutator->targets_memory_bugs ? MEMORY_BUG_PENALTY_FLOOR
                                                  : PENALTY_FLOOR;
    return mutator->share * boost * fmax(pow(validity, validity_pressure), floor);
}

static void adjust_validity_pressure(Scheduler *scheduler)
{
    double shortfall = VALIDITY_GOAL - (double)scheduler->recent_valid / REFRESH_PROGRAMS;
    scheduler->validity_pressure =
        fmin(fmax(scheduler->validity_pressure + PRESSURE_GAIN * shortfall, 0), PRESSURE_MAX);
    scheduler->recent_valid = 0;
}

static void refresh(Scheduler *scheduler)
{
    double cost = 1;
    double yield = 0;
    for (size_t i = 0; i < MUTATOR_COUNT; i++) {
        cost += scheduler->stats[i].cost;
        yield += scheduler->stats[i].yield;
    }
    double decay = fmin(1, REMEMBERED_YIELD / (yield + 1));
    double total = 0;
    for (size_t i = 0; i < MUTATOR_COUNT; i++) {
        MutatorStats *stats = &scheduler->stats[i];
        scheduler->totals[i] = total +=
            weight_of(&mutators[i], stats, yield / cost, scheduler->validity_pressure);
        stats->programs *= decay;
        stats->valid *= decay;
        stats->cost *= decay;
        stats->yield *= decay;
    }
}

const Mutator *scheduler_pick(Scheduler *scheduler, Rng *rng)
{
    if (scheduler->programs_without_yield < PROGRAMS_WITHOUT_YIELD_MAX &&
        scheduler->programs < GENERATED_PROGRAMS_MAX)
        return &mutators[MUTATOR_GENERATE];
    return &mutators[rng_weighted(rng, scheduler->totals, MUTATOR_COUNT)];
}

void scheduler_note(Scheduler *scheduler, const Mutator *mutator, MutatorCount count)
{
    MutatorStats *stats = &scheduler->stats[mutator - mutators];
    mutator_count_add(&stats->unsent, &count);
    if (!mutator->write)
        return;
    /* The square root, so that one way into a large function does not outweigh many small finds. */
    double yield = sqrt((double)count.edges) + (double)(count.types * TYPE_YIELD) +
                   (double)(count.crashes * CRASH_YIELD);
    stats->programs++;
    stats->valid += (double)count.valid;
    stats->cost += (double)count.microseconds;
    stats->yield += yield;
    if (scheduler->programs_without_yield < PROGRAMS_WITHOUT_YIELD_MAX)
        scheduler->programs_without_yield = yield > 0 ? 0 : scheduler->programs_without_yield + 1;

    scheduler->recent_valid += count.valid;
    if (scheduler->programs % REFRESH_PROGRAMS == 0)
        refresh(scheduler);
    if (++scheduler->programs % REFRESH_PROGRAMS == 0 && !(scheduler->without & FEATURE_STEERING))
        adjust_validity_pressure(scheduler);
}

void scheduler_take_unsent(Scheduler *scheduler, MutatorCount **counts)
{
    for (size_t i = 0; i < MUTATOR_COUNT; i++) {
        MutatorStats *stats = &scheduler->stats[i];
        MutatorCount *unsent = &stats->unsent;
        stats->yield += (double)(stats->late_crashes * CRASH_YIELD);
        unsent->crashes += stats->late_crashes;
        stats->late_crashes = 0;
        if (unsent->programs == 0 && unsent->crashes == 0)
            continue;
        unsent->name = string_copy(mutators[i].name);
        arrput(*counts, *unsent);
        *unsent = (MutatorCount){0};
    }
}
