#include <criterion/criterion.h>
#include <math.h>

#include "worker/generate/choose_method.h"
#include "worker/mutate/scheduler.h"

enum { DRAWS = 100000, CHOICES = 3 };

static const unsigned counts[CHOICES] = {10, 40, 200};

/* Within four standard deviations of the share 1/count. */
static void assert_inverse_to_counts(const size_t *picks, double offset)
{
    double total = 0;
    for (size_t i = 0; i < CHOICES; i++)
        total += 1 / (counts[i] + offset);
    for (size_t i = 0; i < CHOICES; i++) {
        double share = 1 / (counts[i] + offset) / total;
        cr_assert_float_eq((double)picks[i], DRAWS * share, 4 * sqrt(DRAWS * share * (1 - share)));
    }
}

Test(selection, a_variable_is_chosen_in_inverse_proportion_to_its_types_count)
{
    static const char *const names[CHOICES] = {"Rare", "Usual", "Common"};
    Knowledge *known = knowledge_new(&(Language){0}, NULL);
    Program program = {0};
    Rng rng = {1};
    Generator generator = {known, .rng = &rng};
    builder_start(&generator.builder, &program);
    for (size_t i = 0; i < CHOICES; i++) {
        TypeId type = knowledge_type(known, text_of(names[i]));
        known->types[type].programs = counts[i];
        arrput(known->types[type].choices.attributes, NULL);
        builder_typed(&generator.builder, builder_add(&generator.builder, OP_NIL, NO_TEXT, NULL, 0),
                      type);
    }
    size_t picks[CHOICES] = {0};
    for (size_t i = 0; i < DRAWS; i++)
        picks[choose_receiver(&generator)]++;
    assert_inverse_to_counts(picks, 0);
    builder_free(&generator.builder);
    program_free(&program);
    knowledge_free(known);
}

static void draw_attributes(Attribute *attributes, size_t *picks)
{
    ChoiceTable choices = {0};
    Rng rng = {1};
    for (size_t i = 0; i < CHOICES; i++)
        arrput(choices.attributes, &attributes[i]);
    for (size_t i = 0; i < DRAWS; i++)
        picks[choose_attribute(&choices, &rng) - attributes]++;
    arrfree(choices.attributes);
    arrfree(choices.totals);
}

Test(selection, an_attribute_is_chosen_in_inverse_proportion_to_how_often_it_has_been)
{
    Attribute attributes[CHOICES] = {0};
    size_t picks[CHOICES] = {0};
    for (size_t i = 0; i < CHOICES; i++)
        attributes[i].counts.calls = (CallCounts){counts[i], counts[i]};
    draw_attributes(attributes, picks);
    assert_inverse_to_counts(picks, 1);
}

Test(selection, counts_in_proportion_to_the_finds_stay_so)
{
    Attribute attributes[CHOICES] = {{.counts.calls = {1000, 1000}},
                                     {.counts.calls = {2000, 2000}, .counts.kept_programs = 1},
                                     {.counts.calls = {7000, 7000}, .counts.kept_programs = 6}};
    size_t picks[CHOICES] = {0};
    draw_attributes(attributes, picks);
    for (size_t i = 0; i < CHOICES; i++)
        cr_assert_float_eq((double)picks[i] / DRAWS, attributes[i].counts.calls.chosen / 1e4, 0.01);
}

Test(selection, an_attribute_that_often_crashes_is_avoided_but_not_given_up)
{
    Attribute attributes[CHOICES] = {{.counts.calls = {1000, 1000}},
                                     {.counts.calls = {1000, 1000}},
                                     {.counts.calls = {1000, 900, 100}}};
    size_t picks[CHOICES] = {0};
    draw_attributes(attributes, picks);
    cr_assert(picks[2] > 0 && picks[2] * 50 < picks[0], "%zu against %zu", picks[2], picks[0]);
}

Test(scheduler, a_hunter_keeps_a_share_however_invalid_and_barren_its_programs_are)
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
        cr_assert_gt((double)picks[i], DRAWS * mutators[i].share / shares / 5, "%s",
                     mutators[i].name);
}
