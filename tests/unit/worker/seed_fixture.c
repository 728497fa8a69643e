#include "tests/unit/worker/seed_fixture.h"

#include <criterion/criterion.h>

#include "worker/mutate/repair.h"
#include "worker/seed/evaluate.h"

static Parser parser;
static TestShims shims;
static SeedEvaluator evaluator;
static Buffer written;

void seed_fixture_open(const char *target)
{
    Error error;
    fixture_open(target);
    cr_assert(parser_open(&parser, fixture.build->language, &error), "%s", error.message);
    cr_assert(shims_init(&shims, &parser, fixture.state.language.syntax.glue[GLUE_HEADER], &error));
    evaluator = (SeedEvaluator){&fixture.state, NULL,
                                dedup_new(fixture.build, &fixture.state, NULL), &shims};
    seed_evaluator_open(&evaluator);
    fixture.generator.repairs = repairs_new(&fixture.state.language, &error);
    cr_assert(fixture.generator.repairs, "%s", error.message);
}

void seed_fixture_close(void)
{
    if (!evaluator.state)
        return;
    repairs_free(fixture.generator.repairs);
    dedup_free(evaluator.dedup);
    seed_evaluator_free(&evaluator);
    shims_free(&shims);
    parser_close(&parser);
    buffer_free(&written);
    fixture_close();
}

const Program *import_seed(const char *script)
{
    Tree tree;
    Error error;
    cr_assert(parser_parse(&parser, text_of(script), &tree, &error), "%s", error.message);
    Split *split = split_new(&shims, "", &tree);
    cr_assert_eq(split_count(split), 1);
    SeedResult result = seed_evaluate(&evaluator, split, 0);
    cr_assert_eq(result.outcome, SEED_IMPORTED, "verdict %d: %s", result.outcome,
                 result.error.bytes);
    split_free(split);
    tree_free(&tree);
    return &evaluator.program;
}

const char *mutant_script(void)
{
    Error error;
    cr_assert(program_validate(&fixture.testcase.mutant.program, &error), "%s", error.message);
    lift_program(&fixture.runner->lifter, &fixture.testcase.mutant.program, &written);
    return buffer_string(&written);
}
