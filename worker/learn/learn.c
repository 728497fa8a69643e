#include "worker/learn/learn.h"

#include "worker/learn/calibrate.h"
#include "worker/learn/reflect.h"

bool learn_interpreter(FuzzState *state, Error *error)
{
    if (!language_calibrate(&state->language, &state->runner, state->model, NULL, error))
        return false;
    state->trivial_microseconds = state->runner.run.microseconds;
    state_pull(state);
    return reflect_globals(state, error);
}

static void count_call(const Model *model, const Testcase *testcase, const Call *call)
{
    CallResult result = testcase_call_result(testcase, call);
    if (result == CALL_UNREACHED)
        return;
    if (model_uses(model, FEATURE_COUNTS))
        counts_add_call(&call->attribute->counts, result == CALL_SUCCEEDED,
                        result == CALL_WAS_COSTLY);
    if (call->signature) {
        call->signature->tries++;
        call->signature->failures += result != CALL_SUCCEEDED;
    }
}

static void learn_from_calls(FuzzState *state, const Testcase *testcase, Rng *rng)
{
    const Mutant *mutant = &testcase->mutant;
    bool may_experiment = !mutant->hook.attribute && !testcase->mutator->targets_memory_bugs;
    if (mutant->extreme_call) {
        /* Its failure says nothing of the call with other values. */
        mutant->extreme_call->counts.extremes.chosen++;
        mutant->extreme_call->counts.extremes.costly += testcase->run->outcome > OUTCOME_RAISED;
        learn_from_comparisons(state, &mutant->program, testcase->run);
        return;
    }
    array_each (call, mutant->calls) {
        count_call(state->model, testcase, call);
        learn_signature_of_call(state, testcase, call);
        if (may_experiment && call->is_top_level && call->at < testcase->stopped_at)
            learn_side_effect(state, &mutant->program, call, rng);
    }
    if (mutant->hook.attribute)
        learn_from_hooks(state, testcase);

    const Call *failed = testcase_failed_call(testcase);
    if (failed && failed->explores)
        learn_from_error(state, &mutant->program, failed, testcase->run);
    learn_from_comparisons(state, &mutant->program, testcase->run);
    learn_denials(state, testcase, rng);
}

/* Returns the number of new types. Types come before signatures, since a call's attribute is found
 * through its receiver's type. */
static uint32_t learn_from_kept(FuzzState *state, const Program *program)
{
    Model *model = state->model;
    uint32_t new_types = 0;
    each_statement (at, program) {
        TypeId type = program_type(program, at);
        new_types += type != UNKNOWN_TYPE && !model->types[type].is_described &&
                     model->types[type].programs == 0;
        reflect_type(state, program, at);
    }
    each_statement (at, program) {
        Attribute *attribute = model_attribute_at(model, program, at);
        if (attribute)
            learn_signature(state, attribute, program, at, true);
    }
    learn_output(state, program);
    return new_types;
}

Evaluation learn_from_testcase(Evaluator *evaluator, Testcase *testcase, Rng *rng)
{
    FuzzState *state = evaluator->state;
    testcase_conclude(testcase, state->model);
    if (testcase->mutant.probe.attribute) {
        learn_from_probe(state, testcase);
        return (Evaluation){0};
    }
    learn_from_calls(state, testcase, rng);
    ProgramRecord record;
    Evaluation result = evaluate_program(evaluator, &testcase->mutant.program, testcase->run,
                                         testcase->queried, &record);
    if (!result.is_kept)
        return result;
    if (!record.raises)
        result.new_types = learn_from_kept(state, &evaluator->program);
    if (state->model->has_extension && record.edges)
        learn_extension_names(state, &evaluator->program);
    state_publish(state, (Record){RECORD_PROGRAM, .program = record});
    return result;
}
