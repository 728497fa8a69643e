#include "worker/learn/learn.h"

#include <ctype.h>

#include "common/hash.h"
#include "worker/learn/errors.h"
#include "worker/learn/reflect.h"
#include "worker/model/weights.h"

/* Of a call's first success; each experiment makes the next one rarer. */
static const double EXPERIMENT_RATE = 0.15;
/* Of an operand after the first, beside that. */
static const double MUTABLE_WEIGHT = 0.5;
static const double IMMUTABLE_WEIGHT = 0.05;

void learn_signature(FuzzState *state, Attribute *attribute, const Program *program, Variable at,
                     bool has_coverage)
{
    Signature signature;
    if (!knowledge_uses(state->known, FEATURE_SIGNATURES) ||
        !signature_read(&signature, attribute, program, at))
        return;
    Signature *same = signatures_find(attribute, &signature);
    if (same)
        same->result_varies |= same->result != signature.result;
    else if (signatures_want(attribute, &signature, has_coverage))
        state_publish(state, signature_record(state->known, attribute, &signature));
}

/* Addresses differ between two scripts, and are no part of a value's state. */
static uint64_t hash_without_addresses(Text state)
{
    uint64_t hash = 0;
    for (const char *address; (address = memmem(state.bytes, state.size, "0x", 2));) {
        hash = hash * 31 + hash_bytes(state.bytes, (size_t)(address - state.bytes));
        state = text_after(state, (size_t)(address - state.bytes) + 2);
        while (state.size > 0 && isxdigit((unsigned char)state.bytes[0]))
            state = text_after(state, 1);
    }
    return hash * 31 + hash_text(state);
}

/* Of a value once the statements before `end` have run; 0 if they do not. */
static uint64_t state_before(Runner *runner, const Program *program, Variable value, Variable end)
{
    Program prefix = {0};
    Builder builder = {0};
    Renaming renaming;
    builder_start(&builder, &prefix);
    builder_copy_range(&builder, program, 0, end, renaming);
    const Run *run = runner_query(runner, &prefix, QUERY_STATE, value);
    builder_free(&builder);
    program_free(&prefix);
    return run->outcome == OUTCOME_RETURNED ? hash_without_addresses(text_of_buffer(&run->answer))
                                            : 0;
}

static bool mutates_operand(Runner *runner, const Program *program, Variable at, Variable subject)
{
    uint64_t before = state_before(runner, program, subject, at);
    uint64_t after = state_before(runner, program, subject, at + 1);
    /* A clock's state differs without any call. */
    return before && after && before != after &&
           before == state_before(runner, program, subject, at);
}

/* Then there is no telling in which place the call changes it. */
static bool is_passed_twice(const Program *program, Variable at, size_t position)
{
    size_t count = 0;
    for (size_t i = 0; i < program_operand_count(program, at); i++)
        count += program_operand(program, at, i) == program_operand(program, at, position);
    return count > 1;
}

/* An operand that the call may change, and is not yet known to; or NO_VARIABLE. The first is the
 * likeliest, and then those that other calls change. */
static Variable pick_subject(const Knowledge *known, const Program *program, const Call *call,
                             Use *use, Rng *rng)
{
    Variable picked = NO_VARIABLE;
    double total = 0;
    for (size_t i = 0; i < MIN(program_operand_count(program, call->at), SIGNATURE_ARGUMENTS_MAX);
         i++) {
        Variable operand = program_operand(program, call->at, i);
        Opcode opcode = program_opcode(program, operand);
        const Type *type = &known->types[program_type(program, operand)];
        Use candidate = {call->attribute, (int)i - call->attribute->has_receiver};
        if (opcode_is(opcode, IS_IMMUTABLE | IS_PASSING) || opcode == OP_MODULE || !*type->name ||
            type_is_mutated_by(type, candidate) || is_passed_twice(program, call->at, i))
            continue;
        double weight = i == 0 ? 1 : type->mutating_calls ? MUTABLE_WEIGHT : IMMUTABLE_WEIGHT;
        if (rng_reservoir(rng, &total, weight)) {
            picked = operand;
            *use = candidate;
        }
    }
    return picked;
}

static void learn_side_effect(FuzzState *state, Runner *runner, const Program *program,
                              const Call *call, Rng *rng)
{
    Attribute *attribute = call->attribute;
    double rarity = (attribute->experiments + 1.0) * (attribute->experiments + 1.0);
    if (!rng_chance(rng, EXPERIMENT_RATE / rarity) ||
        opcode_is(attribute->opcode, OPENS_BODY | REBINDS) ||
        runner->language->queries[QUERY_STATE].size == 0)
        return;
    Use use;
    Variable subject = pick_subject(state->known, program, call, &use, rng);
    if (subject == NO_VARIABLE)
        return;
    attribute->experiments++;
    const char *type = state->known->types[program_type(program, subject)].name;
    if (mutates_operand(runner, program, call->at, subject))
        state_publish_hint(state, attribute, (Hint){HINT_CHANGES, use.position, text_of(type)});
}

static void learn_from_probe(FuzzState *state, const Testcase *testcase)
{
    const Probe *probe = &testcase->mutant.probe;
    for (Text answer = text_of_buffer(&testcase->run->answer); answer.size > 0;) {
        Hint hint = {HINT_HOOK + probe->container, probe->position, text_split(&answer, '\n')};
        state_publish_hint(state, probe->attribute, hint);
    }
}

static void learn_from_hooks(FuzzState *state, const Testcase *testcase)
{
    const HookUse *use = &testcase->mutant.hook;
    Hook *hooks = use->attribute->hooks;
    if (testcase->run->outcome == OUTCOME_RETURNED) {
        hooks[use->indexes[0]].suffices |= use->count == 1;
        for (size_t i = 0; i < use->count; i++)
            hooks[use->indexes[i]].result = use->results[i];
        return;
    }
    const Call *failed = testcase_failed_call(testcase);
    if (failed && failed->attribute == use->attribute)
        learn_missing_hook(state, use->attribute, hooks[use->indexes[0]], testcase->run);
}

static void count_call(const Knowledge *known, const Testcase *testcase, const Call *call)
{
    CallResult result = testcase_call_result(testcase, call);
    if (result == CALL_UNREACHED)
        return;
    if (knowledge_uses(known, FEATURE_COUNTS))
        attribute_count(call->attribute, result == CALL_SUCCEEDED, result == CALL_WAS_COSTLY);
    if (call->signature) {
        call->signature->tries++;
        call->signature->failures += result != CALL_SUCCEEDED;
    }
}

static bool has_true_types(const Testcase *testcase, const Call *call)
{
    if (opcode_is(call->attribute->opcode, HAS_VALUE) && call->is_top_level)
        return testcase_knows_type(testcase, call->at);
    /* A form that parses only in a closure is never seen to run. */
    return call->explores && testcase->run->outcome == OUTCOME_RETURNED &&
           (call->is_top_level || !(call->attribute->placements & PLACEMENT_TOP));
}

static void learn_from_calls(FuzzState *state, Runner *runner, const Testcase *testcase, Rng *rng)
{
    const Mutant *mutant = &testcase->mutant;
    bool is_plain = !mutant->hook.attribute && !testcase->mutator->targets_memory_bugs;
    array_each (call, mutant->calls) {
        count_call(state->known, testcase, call);
        if (has_true_types(testcase, call) && (call->explores || call->signature))
            learn_signature(state, call->attribute, &mutant->program, call->at, false);
        if (is_plain && call->is_top_level && call->at < testcase->stopped_at)
            learn_side_effect(state, runner, &mutant->program, call, rng);
    }
    if (mutant->hook.attribute)
        learn_from_hooks(state, testcase);

    const Call *failed = testcase_failed_call(testcase);
    if (failed && failed->explores)
        learn_from_error(state, &mutant->program, failed, testcase->run);
    learn_from_comparisons(state, &mutant->program, testcase->run);
}

/* Types come before signatures, since a call's attribute is found through its receiver's type. */
static uint32_t learn_from_kept(FuzzState *state, Runner *runner, const Program *program)
{
    Knowledge *known = state->known;
    uint32_t new_types = 0;
    each_statement (at, program) {
        TypeId type = program_type(program, at);
        new_types += type != UNKNOWN_TYPE && !known->types[type].is_described &&
                     known->types[type].programs == 0;
        reflect_type(state, runner, program, at);
    }
    each_statement (at, program) {
        Attribute *attribute = knowledge_attribute_at(known, program, at);
        if (attribute)
            learn_signature(state, attribute, program, at, true);
    }
    return new_types;
}

Gain learn_from_testcase(Evaluator *evaluator, Testcase *testcase, Rng *rng)
{
    FuzzState *state = evaluator->state;
    testcase_conclude(testcase, state->known);
    if (testcase->mutant.probe.attribute) {
        learn_from_probe(state, testcase);
        return (Gain){0};
    }
    learn_from_calls(state, evaluator->runner, testcase, rng);
    Evaluation result =
        evaluate_program(evaluator, &testcase->mutant.program, testcase->run, testcase->queried);
    Gain gain = {result.is_kept, result.new_edges};
    if (!result.is_kept)
        return gain;
    if (!result.record.raises)
        gain.types = learn_from_kept(state, evaluator->runner, &evaluator->program);
    state_publish(state, (Record){RECORD_PROGRAM, .program = result.record});
    return gain;
}
