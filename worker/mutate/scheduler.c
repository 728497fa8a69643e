#include "worker/mutate/scheduler.h"

#include <math.h>

enum {
    /* Reflecta 4.1: mutation begins once this many generated programs in a row bring nothing. */
    BARREN_PROGRAMS_MAX = 100,
    /* With thousands of global functions, that would take minutes. */
    GENERATED_PROGRAMS_MAX = 4000,
    REFRESH_PROGRAMS = 2048,
    /* Accounts fade to hold this much in all, so their memory grows as finds thin out. */
    FADING_YIELD = 400,
    TYPE_YIELD = 2,
    CRASH_YIELD = 20,
};

/* An account starts as if it had earned this much at the average rate. */
static const double PRIOR_YIELD = 4;
static const double BOOST_MIN = 0.35;
static const double HUNTER_BOOST_MIN = 0.9;
static const double BOOST_MAX = 3;
/* Programs that raise teach something too, but only about calls. While fewer than this share are
 * valid, the mutators that write them are held back ever more. */
static const double VALIDITY_GOAL = 0.74;
static const double STRICTNESS_GAIN = 1;
static const double STRICTNESS_MAX = 3;
static const double PENALTY_FLOOR = 0.05;
static const double HUNTER_PENALTY_FLOOR = 0.4;

static double weight_of(const Mutator *mutator, const Account *account, double average_rate,
                        double strictness)
{
    double boost = (account->yield + PRIOR_YIELD) / (account->cost * average_rate + PRIOR_YIELD);
    boost =
        fmin(fmax(boost, mutator->targets_memory_bugs ? HUNTER_BOOST_MIN : BOOST_MIN), BOOST_MAX);
    double validity = (account->valid + 1) / (account->programs + 1);
    double floor = mutator->targets_memory_bugs ? HUNTER_PENALTY_FLOOR : PENALTY_FLOOR;
    return mutator->share * boost * fmax(pow(validity, strictness), floor);
}

static void adjust_strictness(Scheduler *scheduler)
{
    double shortfall = VALIDITY_GOAL - (double)scheduler->recent_valid / REFRESH_PROGRAMS;
    scheduler->strictness =
        fmin(fmax(scheduler->strictness + STRICTNESS_GAIN * shortfall, 0), STRICTNESS_MAX);
    scheduler->recent_valid = 0;
}

static void refresh(Scheduler *scheduler)
{
    double cost = 1;
    double yield = 0;
    for (size_t i = 0; i < MUTATOR_COUNT; i++) {
        cost += scheduler->accounts[i].cost;
        yield += scheduler->accounts[i].yield;
    }
    double fading = fmin(1, FADING_YIELD / (yield + 1));
    double total = 0;
    for (size_t i = 0; i < MUTATOR_COUNT; i++) {
        Account *account = &scheduler->accounts[i];
        scheduler->totals[i] = total +=
            weight_of(&mutators[i], account, yield / cost, scheduler->strictness);
        account->programs *= fading;
        account->valid *= fading;
        account->cost *= fading;
        account->yield *= fading;
    }
}

const Mutator *scheduler_pick(Scheduler *scheduler, Rng *rng)
{
    if (scheduler->barren_programs < BARREN_PROGRAMS_MAX &&
        scheduler->programs < GENERATED_PROGRAMS_MAX)
        return &mutators[MUTATOR_GENERATE];
    return &mutators[rng_weighted(rng, scheduler->totals, MUTATOR_COUNT)];
}

void scheduler_note(Scheduler *scheduler, const Mutator *mutator, MutatorCount count)
{
    Account *account = &scheduler->accounts[mutator - mutators];
    /* The square root, so that one way into a large function does not outweigh many small finds. */
    double yield = sqrt((double)count.edges) + (double)(count.types * TYPE_YIELD) +
                   (double)(count.crashes * CRASH_YIELD);
    account->programs++;
    account->valid += (double)count.valid;
    account->cost += (double)count.microseconds;
    account->yield += yield;
    if (scheduler->barren_programs < BARREN_PROGRAMS_MAX)
        scheduler->barren_programs = yield > 0 ? 0 : scheduler->barren_programs + 1;

    scheduler->recent_valid += count.valid;
    if (scheduler->programs % REFRESH_PROGRAMS == 0)
        refresh(scheduler);
    if (++scheduler->programs % REFRESH_PROGRAMS == 0 && !(scheduler->without & FEATURE_STEERING))
        adjust_strictness(scheduler);
    mutator_count_add(&account->unsent, &count);
}

void scheduler_take_unsent(Scheduler *scheduler, MutatorCount **counts)
{
    for (size_t i = 0; i < MUTATOR_COUNT; i++) {
        Account *account = &scheduler->accounts[i];
        MutatorCount *unsent = &account->unsent;
        account->yield += (double)(account->late_crashes * CRASH_YIELD);
        unsent->crashes += account->late_crashes;
        account->late_crashes = 0;
        if (unsent->programs == 0 && unsent->crashes == 0)
            continue;
        unsent->name = string_copy(mutators[i].name);
        arrput(*counts, *unsent);
        *unsent = (MutatorCount){0};
    }
}
