#include "worker/triage/fast_minimize.h"

#include "common/clock.h"

typedef struct {
    FastMinimizer *fast;
    uint64_t fault_hash;
    Outcome outcome; /* of the first run; OUTCOME_LOST before it */
    Run run;
} FastTest;

static TestResult crashes_alike(void *context, Candidate candidate)
{
    FastTest *test = context;
    FastMinimizer *fast = test->fast;
    Run *run = &test->run;
    Error ignored; /* whoever owns the executor will meet it again */
    buffer_clear(&run->request.script);
    buffer_add_text(&run->request.script, candidate.script);
    if ((fast->deadline && clock_microseconds() >= fast->deadline) ||
        !executor_run(fast->state->runner.executor, run, 1, &ignored) ||
        run->outcome == OUTCOME_LOST)
        return TEST_GIVES_UP;
    fast->execs++;
    if (test->outcome == OUTCOME_LOST)
        test->outcome = run->outcome;
    return run->outcome == test->outcome && run->fault_hash == test->fault_hash ? TEST_PASSES
                                                                                : TEST_FAILS;
}

bool fast_minimize(FastMinimizer *fast, const RawCrash *raw, Program *minimized)
{
    FastTest test = {fast, raw->fault_hash, OUTCOME_LOST,
                     .run.request = {.flags = RUN_FRESH, .milliseconds = raw->milliseconds}};
    Minimizer minimizer = {crashes_alike, &test};
    program_copy(minimized, raw->program);
    bool repeats = raw->fault_hash && minimizer_try(&minimizer, (Candidate){raw->script});
    if (repeats)
        minimize_by_ir(&minimizer, minimized, &fast->state->language.syntax, fast->effort);
    minimizer_free(&minimizer);
    run_free(&test.run);
    return repeats;
}
