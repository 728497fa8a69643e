#include <criterion/criterion.h>
#include <math.h>

#include "worker/generate/choose_method.h"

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

Test(choose_method, a_variable_is_chosen_in_inverse_proportion_to_its_types_count)
{
    static const char *const names[CHOICES] = {"Rare", "Usual", "Common"};
    Model *model = model_new(&(Language){0}, NULL);
    Program program = {0};
    Rng rng = {1};
    Generator generator = {model, .rng = &rng};
    builder_start(&generator.builder, &program);
    for (size_t i = 0; i < CHOICES; i++) {
        TypeId type = model_type(model, text_of(names[i]));
        model->types[type].programs = counts[i];
        arrput(model->types[type].choices.attributes, NULL);
        builder_typed(&generator.builder, builder_add(&generator.builder, OP_NIL, NO_TEXT, NULL, 0),
                      type);
    }
    size_t picks[CHOICES] = {0};
    for (size_t i = 0; i < DRAWS; i++)
        picks[choose_receiver(&generator)]++;
    assert_inverse_to_counts(picks, 0);
    builder_free(&generator.builder);
    program_free(&program);
    model_free(model);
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

Test(choose_method, an_attribute_is_chosen_in_inverse_proportion_to_how_often_it_has_been)
{
    Attribute attributes[CHOICES] = {0};
    size_t picks[CHOICES] = {0};
    for (size_t i = 0; i < CHOICES; i++)
        attributes[i].counts.calls = (CallCounts){counts[i], counts[i]};
    draw_attributes(attributes, picks);
    assert_inverse_to_counts(picks, 1);
}

Test(choose_method, counts_in_proportion_to_the_kept_programs_stay_so)
{
    Attribute attributes[CHOICES] = {{.counts.calls = {1000, 1000}},
                                     {.counts.calls = {2000, 2000}, .counts.kept_programs = 1},
                                     {.counts.calls = {7000, 7000}, .counts.kept_programs = 6}};
    size_t picks[CHOICES] = {0};
    draw_attributes(attributes, picks);
    for (size_t i = 0; i < CHOICES; i++)
        cr_assert_float_eq((double)picks[i] / DRAWS, attributes[i].counts.calls.chosen / 1e4, 0.01);
}

Test(choose_method, an_attribute_that_often_crashes_is_avoided_but_not_given_up)
{
    Attribute attributes[CHOICES] = {{.counts.calls = {1000, 1000}},
                                     {.counts.calls = {1000, 1000}},
                                     {.counts.calls = {1000, 900, 100}}};
    size_t picks[CHOICES] = {0};
    draw_attributes(attributes, picks);
    cr_assert(picks[2] > 0 && picks[2] * 50 < picks[0], "%zu against %zu", picks[2], picks[0]);
}

Test(choose_method, a_denied_call_is_seldom_chosen_until_it_is_seen_to_return)
{
    Attribute attributes[CHOICES] = {{.denial = DENIAL_EXITS}, {.denial = DENIAL_BLOCKS}};
    size_t picks[CHOICES] = {0}, later[CHOICES] = {0};
    draw_attributes(attributes, picks);
    cr_expect(picks[0] > 0 && picks[0] * 50 < picks[2] && picks[1] * 50 < picks[2]);

    arrput(attributes[0].signatures.all, NULL);
    arrput(attributes[1].signatures.all, NULL);
    draw_attributes(attributes, later);
    cr_expect(later[0] * 2 > later[2] && later[1] * 50 < later[2]);
    arrfree(attributes[0].signatures.all);
    arrfree(attributes[1].signatures.all);
}
