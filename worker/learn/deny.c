/* Learns which calls exit or block. A run only raises a suspicion, since any of its statements may
 * have ended it, and a call such as `eval` exits only when it is told to. So the suspect is called
 * again, in new programs and with other values. worker/triage/deliberate.c judges aborts. */
#include "worker/generate/generate.h"
#include "worker/learn/learn.h"

enum {
    TRIALS_MAX = 3, /* of one attribute in one thread */
    TRIAL_CALLS_MAX = 96,
    /* A call that sleeps returns at once for some arguments; one that exits never may. One that
     * exits for three guesses in ten, and else returns, is denied in one trial in a thousand. */
    ENDINGS_NEEDED = 12,
    BLOCKER_RETURNS_MAX = 5,
};

typedef struct {
    Runner *runner;
    Generator generator;
    Mutant mutant;
    Program operands; /* the mutant without its last call */
} Trial;

/* An interpreter that fails with a message may be reporting a crash. */
static Denial denial_shown_by(const Run *run)
{
    if (run->outcome == OUTCOME_EXITED && (run->code == 0 || run->error.size == 0))
        return DENIAL_EXITS;
    return run->outcome == OUTCOME_TIMED_OUT && run->code ? DENIAL_BLOCKS : DENIAL_NONE;
}

static bool is_suspect(const Attribute *attribute, Denial denial)
{
    return !attribute_is_denied(attribute) && attribute->counts.trials < TRIALS_MAX &&
           strcmp(attribute->key.owner, SYNTAX_SCOPE) != 0 &&
           (denial == DENIAL_BLOCKS || !attribute->signatures.all);
}

/* Returns NULL if the call cannot be written, or is not reached. */
static const Run *try_call(Trial *trial, Attribute *attribute, Signature *signature)
{
    Generator *generator = &trial->generator;
    generator_start(generator, &trial->mutant);
    Variable call = signature ? add_call_like(generator, attribute, signature)
                              : add_call(generator, attribute, MAY_EXPLORE);
    if (call == NO_VARIABLE || !generator_finish(generator))
        return NULL;
    Renaming renaming;
    builder_start(&generator->builder, &trial->operands);
    builder_copy_range(&generator->builder, &trial->mutant.program, 0, call, renaming);
    if (runner_try(trial->runner, &trial->operands, RUN_FRESH)->outcome != OUTCOME_RETURNED)
        return NULL;
    return runner_try(trial->runner, &trial->mutant.program, RUN_FRESH);
}

/* Every other call has the types of the suspected one, since a guess mostly raises. */
static bool is_guilty(Trial *trial, const Program *program, const Call *suspect, Denial denial)
{
    Attribute *attribute = suspect->attribute;
    Signature seen = {0};
    bool has_types = signature_read(&seen, attribute->has_receiver, program, suspect->at);
    int endings = 0, returns = 0, returns_max = denial == DENIAL_BLOCKS ? BLOCKER_RETURNS_MAX : 0;
    attribute->counts.trials++;
    for (int i = 0; i < TRIAL_CALLS_MAX && endings < ENDINGS_NEEDED && returns <= returns_max;
         i++) {
        const Run *run = try_call(trial, attribute, has_types && i % 2 == 0 ? &seen : NULL);
        endings += run && denial_shown_by(run) == denial;
        returns += run && run->outcome == OUTCOME_RETURNED;
    }
    return endings == ENDINGS_NEEDED;
}

void learn_denials(FuzzState *state, const Testcase *testcase, Rng *rng)
{
    Denial denial = denial_shown_by(testcase->run);
    if (denial == DENIAL_NONE || !model_uses(state->model, FEATURE_COUNTS))
        return;
    Trial trial = {&state->runner, {state->model, state->corpus, rng}};
    array_each (call, testcase->mutant.calls)
        if (is_suspect(call->attribute, denial) &&
            is_guilty(&trial, &testcase->mutant.program, call, denial))
            state_publish_hint(state, call->attribute, hint_of_denial(denial));
    generator_free(&trial.generator);
    mutant_free(&trial.mutant);
    program_free(&trial.operands);
}
