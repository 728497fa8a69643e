/* Which programs are skipped for repeating a known crash. */
#include "worker/corpus/known_causes.h"

#include <criterion/criterion.h>

#include "worker/program/builder.h"

enum { TRIES = 1000, LESSONS = 300, BUCKET = 7 };

static KnownCauses causes;
static Program program;

static void tear_down(void)
{
    known_causes_free(&causes);
    program_free(&program);
}

TestSuite(known_causes, .fini = tear_down);

/* maker().method() */
static const Program *calls(const char *maker, const char *method)
{
    Builder builder = {0};
    builder_start(&builder, &program);
    Variable value = builder_add(&builder, OP_FUNCTION, text_of(maker), NULL, 0);
    builder_add(&builder, OP_METHOD, text_of(method), &value, 1);
    builder_free(&builder);
    return &program;
}

static void know(bool spreads)
{
    CrashRecord crash = {BUCKET, .cause.symptom = spreads};
    crash.cause.pattern = pattern_of(calls("make", "use"), &crash.cause);
    known_causes_add(&causes, &crash);
    crash_record_free(&crash);
}

static void run(bool crashes)
{
    for (int i = 0; i < LESSONS; i++)
        known_causes_count(&causes, calls("make", "use"), crashes);
}

static int count_skipped(const char *maker, const char *method)
{
    Rng rng = {1};
    int skipped = 0;
    for (int i = 0; i < TRIES; i++)
        skipped += known_causes_skip(&causes, calls(maker, method), &rng);
    return skipped;
}

Test(known_causes, a_crash_is_mostly_skipped_for_as_long_as_it_crashes)
{
    know(false);
    cr_expect_eq(count_skipped("make", "use"), 0);
    run(true);
    cr_expect(count_skipped("make", "use") > 850 && count_skipped("make", "use") < 950);
    cr_expect_eq(count_skipped("make", "other"), 0);
    cr_expect_null(known_causes_explain(&causes, calls("make", "use")));
    run(false);
    cr_expect_eq(count_skipped("make", "use"), 0);
}

Test(known_causes, a_cause_that_spreads_covers_every_last_call)
{
    know(true);
    run(true);
    cr_expect_gt(count_skipped("make", "other"), 850);
    cr_expect_eq(known_causes_explain(&causes, calls("make", "other"))->bucket, BUCKET);
    cr_expect_eq(count_skipped("healthy", "use"), 0);
}
