#include "tests/unit/worker/fuzzer_fixture.h"

#include <criterion/criterion.h>

#include "worker/learn/calibrate.h"
#include "worker/learn/learn.h"
#include "worker/mutate/scheduler.h"
#include "worker/target/target.h"

enum { SEED = 1, TRIAL_MILLISECONDS = 50 };

Workshop shop;

void workshop_open(const char *target)
{
    Error error;
    shop.build = target_build(target, &error);
    cr_assert(shop.build, "%s", error.message);
    char *folder = string_format("%s/language", shop.build->folder);
    cr_assert(language_read(&shop.language, folder, &error), "%s", error.message);
    free(folder);

    shop.rng.state = SEED;
    shop.known = knowledge_new(&shop.language, shop.build->deny);
    lab_open(&shop.lab, shop.build, &shop.language, BINARY_FAST, NULL);
    shop.library = (Library){notebook_exchange(&shop.notebook), shop.known, corpus_new(shop.known),
                             shop.lab.executor};
    shop.author = (Author){shop.known, shop.library.corpus, &shop.rng};
    shop.keeper = (Keeper){&shop.library, &shop.lab};
    shop.trial.run = &shop.run;
    cr_assert(language_fit(&shop.language, &shop.lab, shop.known, NULL, &error) &&
                  learn_globals(&shop.library, &shop.lab, &error),
              "%s", error.message);
    shop.lab.milliseconds = TRIAL_MILLISECONDS;
}

void workshop_close(void)
{
    if (!shop.build)
        return;
    run_free(&shop.run);
    trial_free(&shop.trial);
    keeper_free(&shop.keeper);
    author_free(&shop.author);
    corpus_free(shop.library.corpus);
    knowledge_free(shop.known);
    lab_close(&shop.lab);
    notebook_free(&shop.notebook);
    language_free(&shop.language);
    build_close(shop.build);
}

static Gain try_draft(const Mutator *mutator)
{
    shop.trial.mutator = mutator;
    trial_prepare(&shop.trial, &shop.lab, &shop.rng);
    lab_run(&shop.lab, &shop.run, 1);
    cr_assert_not(shop.lab.has_failed, "%s", shop.lab.error.message);
    trial_conclude(&shop.trial, shop.known);
    learn_from_trial(&shop.library, &shop.lab, &shop.trial, &shop.rng);
    return keeper_consider(&shop.keeper, &shop.trial);
}

void workshop_try(const Mutator *mutator)
{
    try_draft(mutator);
}

void workshop_fuzz(size_t programs)
{
    Schedule schedule = {0};
    while (programs > 0) {
        const Mutator *mutator = schedule_pick(&schedule, &shop.rng);
        if (!mutator_write(mutator, &shop.author, &shop.trial.draft))
            continue;
        Gain gain = try_draft(mutator);
        bool is_valid = shop.run.outcome == OUTCOME_RETURNED;
        schedule_note(&schedule, mutator,
                      (MutatorCount){NULL, 1, is_valid, 1, gain.edges, gain.types});
        programs--;
    }
}

const Mutator *workshop_mutator(const char *name)
{
    for (size_t i = 0; i < MUTATOR_COUNT; i++)
        if (strcmp(mutators[i].name, name) == 0)
            return &mutators[i];
    cr_assert_fail("no mutator is named %s", name);
    return NULL;
}

bool workshop_wants(const char *target)
{
    static const char *const quick[] = {"mruby", "micropython", "lua", "mujs", "quickjs"};
    for (size_t i = 0; i < COUNT_OF(quick); i++)
        if (strcmp(quick[i], target) == 0)
            return true;
    return getenv("SPECULAR_TEST_ALL") != NULL;
}
