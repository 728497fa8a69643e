#include "worker/mutate/scheduler.h"

#include <criterion/criterion.h>

enum { DRAWS = 100000 };

Test(scheduler, mutators_that_target_memory_bugs_keep_a_share_without_valid_programs_or_edges)
{
    Scheduler scheduler = {0};
    Rng rng = {1};
    size_t picks = 0;
    for (size_t i = 0; i < DRAWS; i++) {
        const Mutator *mutator = scheduler_pick(&scheduler, &rng);
        bool is_valid = !mutator->targets_memory_bugs && rng_chance(&rng, 0.7);
        picks += mutator->targets_memory_bugs;
        scheduler_note(&scheduler, mutator, (MutatorCount){NULL, 1, is_valid, 50});
    }
    cr_assert_gt(picks, DRAWS / 10);
}

Test(scheduler, effort_moves_to_the_mutator_that_pays_and_none_starves)
{
    enum { PAYING = 1, PAYS_EVERY = 20 };
    Scheduler scheduler = {0};
    Rng rng = {1};
    size_t picks[MUTATOR_COUNT] = {0};
    double shares = 0;
    for (size_t i = 0; i < DRAWS; i++) {
        const Mutator *mutator = scheduler_pick(&scheduler, &rng);
        bool pays = ++picks[mutator - mutators] % PAYS_EVERY == 0 && mutator == &mutators[PAYING];
        scheduler_note(&scheduler, mutator, (MutatorCount){NULL, 1, 1, 50, pays});
    }
    for (size_t i = 0; i < MUTATOR_COUNT; i++)
        shares += mutators[i].share;
    cr_assert_gt((double)picks[PAYING], 2 * DRAWS * mutators[PAYING].share / shares);
    for (size_t i = 0; i < MUTATOR_COUNT; i++)
        cr_assert(mutators[i].write ? (double)picks[i] > DRAWS * mutators[i].share / shares / 5
                                    : picks[i] == 0,
                  "%s", mutators[i].name);
}
