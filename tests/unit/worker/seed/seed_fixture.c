#include "tests/unit/worker/seed/seed_fixture.h"

#include <criterion/criterion.h>

#include "worker/mutate/repair.h"
#include "worker/seed/evaluate.h"

static Parser parser;
static Harness harness;
static Gate gate;
static Buffer written;

void sowing_open(const char *target)
{
    Error error;
    workshop_open(target);
    cr_assert(parser_open(&parser, shop.build->language, &error), "%s", error.message);
    cr_assert(harness_init(&harness, &parser, shop.language.syntax.glue[GLUE_HEADER], &error));
    gate = (Gate){&shop.library,
                  &shop.lab,
                  NULL,
                  triage_new(shop.build, &shop.library, NULL),
                  verifier_new(shop.build, NULL),
                  &harness};
    gate_open(&gate);
    char *folder = string_format("%s/language", shop.build->folder);
    shop.author.repairs = repairs_new(folder, &error);
    cr_assert(shop.author.repairs, "%s", error.message);
    free(folder);
}

void sowing_close(void)
{
    if (!gate.library)
        return;
    repairs_free(shop.author.repairs);
    triage_free(gate.triage);
    verifier_free(gate.verifier);
    gate_free(&gate);
    harness_free(&harness);
    parser_close(&parser);
    buffer_free(&written);
    workshop_close();
}

const Program *sow(const char *script)
{
    Tree tree;
    Error error;
    cr_assert(parser_parse(&parser, text_of(script), &tree, &error), "%s", error.message);
    Split *split = split_new(&harness, "", &tree);
    cr_assert_eq(split_count(split), 1);
    Admission admission = gate_admit(&gate, split, 0);
    cr_assert_eq(admission.verdict, VERDICT_IMPORTED, "verdict %d: %s", admission.verdict,
                 admission.error.bytes);
    split_free(split);
    tree_free(&tree);
    return &gate.program;
}

const char *draft_script(void)
{
    Error error;
    cr_assert(program_validate(&shop.trial.draft.program, &error), "%s", error.message);
    lift_program(&shop.lab.lifter, &shop.trial.draft.program, &written);
    return buffer_string(&written);
}
