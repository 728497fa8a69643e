#include "worker/mutate/testcase.h"

/* A call with a known signature is queried now and then too, as its result may depend on values. */
static const double RECHECK_RATE = 0.08;
static const double COMPARISONS_RATE = 0.06;

static void choose_queried(Testcase *testcase, Rng *rng)
{
    const Mutant *mutant = &testcase->mutant;
    bool has_query = rng_chance(rng, RECHECK_RATE);
    array_each (call, mutant->calls)
        has_query |= call->explores && call->is_top_level;
    array_each (call, mutant->calls)
        if (has_query && call->is_top_level && opcode_is(call->attribute->opcode, HAS_VALUE))
            arrput(testcase->queried, call->at);
}

void testcase_prepare(Testcase *testcase, Runner *runner, Rng *rng)
{
    const Program *program = &testcase->mutant.program;
    runner_write(runner, testcase->run, program,
                 rng_chance(rng, COMPARISONS_RATE) ? RUN_COMPARISONS : 0);
    arrsetlen(testcase->lines, program_length(program));
    memcpy(testcase->lines, runner->lifter.lines,
           program_length(program) * sizeof *testcase->lines);
    array_clear(testcase->queried);
    if (testcase->mutant.probe.attribute) {
        runner_add_query(runner, testcase->run, program, QUERY_HOOKS, NULL, 0);
        return;
    }
    choose_queried(testcase, rng);
    if (arrlen(testcase->queried) > 0)
        runner_add_query(runner, testcase->run, program, QUERY_TYPES, testcase->queried,
                         arrlenu(testcase->queried));
}

void testcase_conclude(Testcase *testcase, Model *model)
{
    Program *program = &testcase->mutant.program;
    const Run *run = testcase->run;
    Variable raising = lift_statement_at(program, testcase->lines, run->line);
    testcase->stopped_at = run->outcome == OUTCOME_RETURNED                           ? NO_VARIABLE
                           : run->outcome == OUTCOME_RAISED && raising != NO_VARIABLE ? raising
                                                                                      : 0;
    if (run->query_result.size == 0)
        array_clear(testcase->queried);
    runner_read_types(run, model, program, testcase->queried, arrlenu(testcase->queried),
                      testcase->stopped_at);
}

void testcase_free(Testcase *testcase)
{
    mutant_free(&testcase->mutant);
    arrfree(testcase->lines);
    arrfree(testcase->queried);
}

bool testcase_knows_type(const Testcase *testcase, Variable variable)
{
    return variable < testcase->stopped_at && array_contains(testcase->queried, variable);
}

const Call *testcase_failed_call(const Testcase *testcase)
{
    const Call *calls = testcase->mutant.calls;
    if (testcase->run->outcome != OUTCOME_RAISED || arrlen(calls) == 0)
        return NULL;
    if (testcase->run->line == 0)
        return &arrlast(calls);
    array_each (call, calls)
        if (call->at == testcase->stopped_at)
            return call;
    return NULL;
}

/* In a seed a call may be written inside a later statement, and then it has no line of its own. */
static Variable statement_of(const Testcase *testcase, Variable at)
{
    while (testcase->lines[at] == 0 && at + 1 < arrlen(testcase->lines))
        at++;
    return at;
}

CallResult testcase_call_result(const Testcase *testcase, const Call *call)
{
    if (testcase->run->outcome > OUTCOME_RAISED)
        return CALL_WAS_COSTLY;
    Variable statement = statement_of(testcase, call->at);
    if (program_statement_end(&testcase->mutant.program, statement) < testcase->stopped_at)
        return CALL_SUCCEEDED;
    return call == testcase_failed_call(testcase) ? CALL_RAISED : CALL_UNREACHED;
}
