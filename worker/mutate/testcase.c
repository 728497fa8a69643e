#include "worker/mutate/testcase.h"

/* A call with a known signature is asked now and then too, as its result may depend on values. */
static const double RECHECK_RATE = 0.08;
static const double COMPARISONS_RATE = 0.06;

static void choose_asked(Trial *trial, Rng *rng)
{
    const Draft *draft = &trial->draft;
    bool asks = rng_chance(rng, RECHECK_RATE);
    array_each (call, draft->calls)
        asks |= call->explores && call->is_top_level;
    array_each (call, draft->calls)
        if (asks && call->is_top_level && opcode_is(call->attribute->opcode, HAS_VALUE))
            arrput(trial->asked, call->at);
}

void trial_prepare(Trial *trial, Lab *lab, Rng *rng)
{
    const Program *program = &trial->draft.program;
    lab_write(lab, trial->run, program, rng_chance(rng, COMPARISONS_RATE) ? RUN_COMPARISONS : 0);
    arrsetlen(trial->lines, program_length(program));
    memcpy(trial->lines, lab->lifter.lines, program_length(program) * sizeof *trial->lines);
    array_clear(trial->asked);
    if (trial->draft.probe.attribute) {
        lab_ask(lab, trial->run, program, QUESTION_HOOKS, NULL, 0);
        return;
    }
    choose_asked(trial, rng);
    if (arrlen(trial->asked) > 0)
        lab_ask(lab, trial->run, program, QUESTION_TYPES, trial->asked, arrlenu(trial->asked));
}

void trial_conclude(Trial *trial, Knowledge *known)
{
    Program *program = &trial->draft.program;
    const Run *run = trial->run;
    Variable raising = lift_statement_at(program, trial->lines, run->line);
    trial->stopped_at = run->outcome == OUTCOME_RETURNED                           ? NO_VARIABLE
                        : run->outcome == OUTCOME_RAISED && raising != NO_VARIABLE ? raising
                                                                                   : 0;
    if (run->answer.size == 0)
        array_clear(trial->asked);
    lab_read_types(run, known, program, trial->asked, arrlenu(trial->asked), trial->stopped_at);
}

void trial_free(Trial *trial)
{
    draft_free(&trial->draft);
    arrfree(trial->lines);
    arrfree(trial->asked);
}

bool trial_was_asked(const Trial *trial, Variable variable)
{
    array_each (asked, trial->asked)
        if (*asked == variable)
            return variable < trial->stopped_at;
    return false;
}

const Call *trial_failed_call(const Trial *trial)
{
    const Call *calls = trial->draft.calls;
    if (trial->run->outcome != OUTCOME_RAISED || arrlen(calls) == 0)
        return NULL;
    if (trial->run->line == 0)
        return &arrlast(calls);
    array_each (call, calls)
        if (call->at == trial->stopped_at)
            return call;
    return NULL;
}

/* In a seed a call may be written inside a later statement, and then it has no line of its own. */
static Variable statement_of(const Trial *trial, Variable at)
{
    while (trial->lines[at] == 0 && at + 1 < arrlen(trial->lines))
        at++;
    return at;
}

CallFate trial_fate_of(const Trial *trial, const Call *call)
{
    if (trial->run->outcome > OUTCOME_RAISED)
        return CALL_WAS_COSTLY;
    Variable statement = statement_of(trial, call->at);
    if (program_statement_end(&trial->draft.program, statement) < trial->stopped_at)
        return CALL_SUCCEEDED;
    return call == trial_failed_call(trial) ? CALL_RAISED : CALL_UNREACHED;
}
