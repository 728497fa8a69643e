#include "worker/learn/learn.h"

#include <ctype.h>

#include "common/hash.h"
#include "worker/learn/errors.h"
#include "worker/learn/reflection_reply.h"
#include "worker/model/weights.h"

/* One value may be half made, and break what describes it; a type may too. */
enum { DESCRIPTIONS_MAX = 6 };

/* Of a call's first success; each experiment makes the next one rarer. */
static const double EXPERIMENT_RATE = 0.15;
/* Of an operand after the first, beside that. */
static const double CHANGEABLE_WEIGHT = 0.5;
static const double UNCHANGEABLE_WEIGHT = 0.05;

void learn_signature(Library *library, Attribute *attribute, const Program *program, Variable at,
                     bool is_fruitful)
{
    Signature signature;
    if (!knowledge_uses(library->known, TECHNIQUE_SIGNATURES) ||
        !signature_read(&signature, attribute, program, at))
        return;
    Signature *known = signatures_find(attribute, &signature);
    if (known)
        known->result_varies |= known->result != signature.result;
    else if (signatures_want(attribute, &signature, is_fruitful))
        library_publish(library, signature_record(library->known, attribute, &signature));
}

void learn_type(Library *library, Lab *lab, const Program *program, Variable value)
{
    TypeId id = program_type(program, value);
    Type *type = &library->known->types[id];
    if (id == UNKNOWN_TYPE || type->is_described || type->failed_descriptions == DESCRIPTIONS_MAX ||
        !knowledge_uses(library->known, TECHNIQUE_REFLECTION))
        return;
    const Run *run = lab_describe(lab, program, value);
    if (run->outcome == OUTCOME_RETURNED && run->error.size == 0)
        library_publish(library, description_record(type->name, text_of_buffer(&run->answer)));
    else
        type->failed_descriptions++;
}

bool learn_globals(Library *library, Lab *lab, Error *error)
{
    const Type *globals = &library->known->types[GLOBAL_TYPE];
    if (globals->is_described || !knowledge_uses(library->known, TECHNIQUE_REFLECTION))
        return true;
    const Run *run = lab_consult(lab, &(Program){0}, QUESTION_GLOBALS, NO_VARIABLE);
    Record record = description_record(GLOBAL_SCOPE, text_of_buffer(&run->answer));
    if (record.type.attributes) {
        library_publish(library, record);
        return true;
    }
    record_free(&record);
    return lab_check(lab, error) &&
           fail(error, "%s: the question 'globals' names none: %.200s", lab->language->config.path,
                run->error.size > 0 ? buffer_string(&run->error) : "no attribute lines came back");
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
    return hash * 31 + hash_bytes(state.bytes, state.size);
}

/* Of a value once the statements before `end` have run; 0 if they do not. */
static uint64_t state_before(Lab *lab, const Program *program, Variable value, Variable end)
{
    Program prefix = {0};
    Builder builder = {0};
    Renaming renaming;
    builder_start(&builder, &prefix);
    builder_copy_range(&builder, program, 0, end, renaming);
    const Run *run = lab_consult(lab, &prefix, QUESTION_STATE, value);
    builder_free(&builder);
    program_free(&prefix);
    return run->outcome == OUTCOME_RETURNED ? hash_without_addresses(text_of_buffer(&run->answer))
                                            : 0;
}

static bool changes_subject(Lab *lab, const Program *program, Variable at, Variable subject)
{
    uint64_t before = state_before(lab, program, subject, at);
    uint64_t after = state_before(lab, program, subject, at + 1);
    /* A clock's state differs without any call. */
    return before && after && before != after && before == state_before(lab, program, subject, at);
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
            type_is_changed_by(type, candidate) || is_passed_twice(program, call->at, i))
            continue;
        double weight = i == 0 ? 1 : type->changers ? CHANGEABLE_WEIGHT : UNCHANGEABLE_WEIGHT;
        total += weight;
        if (rng_fraction(rng) * total < weight) {
            picked = operand;
            *use = candidate;
        }
    }
    return picked;
}

static void learn_change(Library *library, Lab *lab, const Program *program, const Call *call,
                         Rng *rng)
{
    Attribute *attribute = call->attribute;
    double rarity = (attribute->experiments + 1.0) * (attribute->experiments + 1.0);
    if (!rng_chance(rng, EXPERIMENT_RATE / rarity) ||
        opcode_is(attribute->opcode, OPENS_BODY | REBINDS) ||
        lab->language->questions[QUESTION_STATE].size == 0)
        return;
    Use use;
    Variable subject = pick_subject(library->known, program, call, &use, rng);
    if (subject == NO_VARIABLE)
        return;
    attribute->experiments++;
    const char *type = library->known->types[program_type(program, subject)].name;
    if (changes_subject(lab, program, call->at, subject))
        library_hint(library, attribute, (Hint){HINT_CHANGES, use.position, text_of(type)});
}

static void learn_from_probe(Library *library, const Trial *trial)
{
    const Probe *probe = &trial->draft.probe;
    for (Text answer = text_of_buffer(&trial->run->answer); answer.size > 0;) {
        Hint hint = {HINT_HOOK + probe->holding, probe->position, text_split(&answer, '\n')};
        library_hint(library, probe->attribute, hint);
    }
}

static void learn_from_hooks(Library *library, const Trial *trial)
{
    const HookUse *use = &trial->draft.hook;
    Hook *hooks = use->attribute->hooks;
    if (trial->run->outcome == OUTCOME_RETURNED) {
        hooks[use->indexes[0]].suffices |= use->count == 1;
        for (size_t i = 0; i < use->count; i++)
            hooks[use->indexes[i]].result = use->results[i];
        return;
    }
    const Call *failed = trial_failed_call(trial);
    if (failed && failed->attribute == use->attribute)
        clues_read_missing_hook(library, use->attribute, hooks[use->indexes[0]], trial->run);
}

static void count_call(const Knowledge *known, const Trial *trial, const Call *call)
{
    CallFate fate = trial_fate_of(trial, call);
    if (fate == CALL_UNREACHED)
        return;
    if (knowledge_uses(known, TECHNIQUE_COUNTS))
        attribute_count(call->attribute, fate == CALL_SUCCEEDED, fate == CALL_WAS_COSTLY);
    if (call->signature) {
        call->signature->tries++;
        call->signature->failures += fate != CALL_SUCCEEDED;
    }
}

static bool has_true_types(const Trial *trial, const Call *call)
{
    if (opcode_is(call->attribute->opcode, HAS_VALUE) && call->is_top_level)
        return trial_was_asked(trial, call->at);
    /* A form that parses only in a closure is never seen to run. */
    return call->explores && trial->run->outcome == OUTCOME_RETURNED &&
           (call->is_top_level || !(call->attribute->placements & PLACEMENT_TOP));
}

void learn_from_trial(Library *library, Lab *lab, const Trial *trial, Rng *rng)
{
    const Draft *draft = &trial->draft;
    if (draft->probe.attribute) {
        learn_from_probe(library, trial);
        return;
    }
    bool is_plain = !draft->hook.attribute && !trial->mutator->hunts;
    array_each (call, draft->calls) {
        count_call(library->known, trial, call);
        if (has_true_types(trial, call) && (call->explores || call->signature))
            learn_signature(library, call->attribute, &draft->program, call->at, false);
        if (is_plain && call->is_top_level && call->at < trial->stopped_at)
            learn_change(library, lab, &draft->program, call, rng);
    }
    if (draft->hook.attribute)
        learn_from_hooks(library, trial);

    const Call *failed = trial_failed_call(trial);
    if (failed && failed->explores)
        clues_read_error(library, &draft->program, failed, trial->run);
    clues_read_comparisons(library, &draft->program, trial->run);
}
