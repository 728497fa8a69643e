/* Learns which calls mutate an operand, by querying the operand's state before and after the call.
 * The callback mutators use those calls to change an object under native code. */
#include <ctype.h>

#include "common/hash.h"
#include "worker/learn/learn.h"

/* The chance of an attribute's first experiment. Each one makes the next rarer. */
static const double EXPERIMENT_RATE = 0.15;
/* The first operand weighs 1. A later one weighs this, by whether any call mutates its type.
 */
static const double MUTABLE_WEIGHT = 0.5;
static const double IMMUTABLE_WEIGHT = 0.05;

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

/* The hash of a value's state after the statements before `end`, or 0 if those fail. */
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
    return run->outcome == OUTCOME_RETURNED
               ? hash_without_addresses(text_of_buffer(&run->query_result))
               : 0;
}

static bool mutates_operand(Runner *runner, const Program *program, Variable at, Variable operand)
{
    uint64_t before = state_before(runner, program, operand, at);
    uint64_t after = state_before(runner, program, operand, at + 1);
    /* The third run rules out a value that changes by itself, such as a clock. */
    return before && after && before != after &&
           before == state_before(runner, program, operand, at);
}

/* If such a value changes, there is no telling through which position. */
static bool is_passed_twice(const Program *program, Variable at, size_t position)
{
    size_t count = 0;
    for (size_t i = 0; i < program_operand_count(program, at); i++)
        count += program_operand(program, at, i) == program_operand(program, at, position);
    return count > 1;
}

/* An operand that the call may mutate, and is not yet known to; or NO_VARIABLE. */
static Variable pick_operand(const Model *model, const Program *program, const Call *call, Use *use,
                             Rng *rng)
{
    Variable picked = NO_VARIABLE;
    double total = 0;
    for (size_t i = 0; i < MIN(program_operand_count(program, call->at), SIGNATURE_ARGUMENTS_MAX);
         i++) {
        Variable operand = program_operand(program, call->at, i);
        Opcode opcode = program_opcode(program, operand);
        const Type *type = &model->types[program_type(program, operand)];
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

void learn_side_effect(FuzzState *state, const Program *program, const Call *call, Rng *rng)
{
    Attribute *attribute = call->attribute;
    double rarity = (attribute->counts.experiments + 1.0) * (attribute->counts.experiments + 1.0);
    if (!rng_chance(rng, EXPERIMENT_RATE / rarity) ||
        opcode_is(attribute->opcode, OPENS_BODY | REBINDS) ||
        state->language.queries[QUERY_STATE].size == 0)
        return;
    Use use;
    Variable operand = pick_operand(state->model, program, call, &use, rng);
    if (operand == NO_VARIABLE)
        return;
    attribute->counts.experiments++;
    const char *type = state->model->types[program_type(program, operand)].name;
    if (mutates_operand(&state->runner, program, call->at, operand))
        state_publish_hint(state, attribute, (Hint){HINT_CHANGES, use.position, text_of(type)});
}
