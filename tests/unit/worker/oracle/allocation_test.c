/* Which allocations are refused, on the real Lua. */
#include "worker/oracle/oracle.h"

#include <criterion/criterion.h>

#include "tests/unit/worker/fuzzer_fixture.h"
#include "worker/triage/dedup.h"

enum { RUN_MILLISECONDS = 5000, CALIBRATING_TRIALS = 100 };

static Dedup *dedup;
static Screen screen;

static void set_up(void)
{
    static atomic_bool stop;
    fixture_open("lua");
    dedup = dedup_new(fixture.build, &fixture.state, &stop);
    screen = (Screen){&fixture.state, fixture.runner, triage_replayer(dedup_triage(dedup))};
}

static void tear_down(void)
{
    arrfree(screen.suspects);
    dedup_free(dedup);
    fixture_close();
}

TestSuite(allocation, .init = set_up, .fini = tear_down);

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
    cr_expect_eq(judge("local t = 1"), 0);
    cr_expect_eq(judge("local t = {}"), 1);
    cr_expect_eq(judge("local u = {}"), 1);
    cr_expect_eq(judge("local v = {}"), 0);
}

Test(allocation, an_interpreter_that_ends_at_most_refusals_stays_in_doubt)
{
    screen.trials = screen.hits = CALIBRATING_TRIALS - 1;
    cr_expect_eq(judge("local t = {{}, {}}"), 1);
    cr_expect(screen.objection && screen.is_in_doubt);
}
