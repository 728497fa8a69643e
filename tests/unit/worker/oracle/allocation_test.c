/* Which allocations are refused, and what becomes of a crash, on real interpreters. */
#include "worker/oracle/oracle.h"

#include <criterion/criterion.h>

#include "tests/unit/worker/fuzzer_fixture.h"
#include "worker/triage/dedup.h"

enum { RUN_MILLISECONDS = 5000, CALIBRATING_TRIALS = 100 };

static const char CRASHES_WITHOUT_MEMORY[] =
    "begin; 'a' * 1000; rescue NoMemoryError; Addrinfo.allocate.unix_path; end";

static Dedup *dedup;
static Screen screen;

static void open_screen(const char *target)
{
    static atomic_bool stop;
    fixture_open(target);
    dedup = dedup_new(fixture.build, &fixture.state, &stop);
    screen = (Screen){&fixture.state, fixture.runner, triage_replayer(dedup_triage(dedup))};
}

static void tear_down(void)
{
    screen_free(&screen);
    dedup_free(dedup);
    fixture_close();
}

TestSuite(allocation, .fini = tear_down);

/* Returns how many of its allocations were refused. */
static uint64_t judge(const char *script)
{
    uint64_t before = screen.trials;
    Run *dry = &fixture.run;
    buffer_set_text(&dry->request.script, text_of(script));
    dry->request.flags = ALLOCATION_ORACLE.run_flags;
    dry->request.milliseconds = RUN_MILLISECONDS;
    dry->request.experiment = ALLOCATION_ORACLE.experiment;
    runner_run(fixture.runner, dry, 1);
    /* So that a busy machine has time to compile the halted script. */
    dry->microseconds = 100 * 1000;
    ALLOCATION_ORACLE.judge(&screen, NULL, dry);
    return screen.trials - before;
}

Test(allocation, the_first_allocation_after_compiling_is_refused_in_two_scripts)
{
    open_screen("lua");
    cr_expect_eq(judge("local t = 1"), 0);
    cr_expect_eq(judge("local t = {}"), 1);
    cr_expect_eq(judge("local u = {}"), 1);
    cr_expect_eq(judge("local v = {}"), 0);
}

Test(allocation, a_crash_in_the_first_trials_is_a_suspect_once_the_oracle_is_known_to_suit)
{
    open_screen("mruby");
    judge(CRASHES_WITHOUT_MEMORY);
    cr_expect_eq(arrlen(screen.suspects), 0);
    screen.trials = CALIBRATING_TRIALS - 1;
    judge("Array.new(100)");
    cr_expect_null(screen.objection);
    cr_assert_eq(arrlen(screen.suspects), 1);
    cr_expect_str_eq(screen.suspects->script, CRASHES_WITHOUT_MEMORY);
}

Test(allocation, it_is_none_if_the_interpreter_ends_at_most_refusals)
{
    open_screen("mruby");
    judge(CRASHES_WITHOUT_MEMORY);
    screen.trials = screen.hits = CALIBRATING_TRIALS - 1;
    judge("Array.new(100)");
    cr_expect_not_null(screen.objection);
    cr_expect_eq(arrlen(screen.suspects), 0);
}
