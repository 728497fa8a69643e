#include "worker/mutate/revision.h"

enum { PARENT_ATTEMPTS = 4, LAST_CALL_WEIGHT = 4, COSTLY_WEIGHT = 10 };

static const double PARENT_RATE = 0.35;
/* A size that has wrapped does its harm only when the value is used. */
static const double FOLLOW_RATE = 0.6;
static const double SKIP_RATE_MAX = 0.97;

static bool list_positions(Generator *generator, TypeFilter *wants, Revision *revision)
{
    PendingCall *call = &revision->call;
    revision->count = 0;
    for (int position = RECEIVER; position < SIGNATURE_ARGUMENTS_MAX; position++) {
        const Variable *operand = call_operand(generator, call, position);
        if (!operand || !wants(generator, generator_type_of(generator, *operand)))
            continue;
        size_t other = rng_below(generator->rng, revision->count + 1);
        revision->positions[revision->count++] = revision->positions[other];
        revision->positions[other] = position;
    }
    generator->callee = call->attribute;
    generator->first_operand = call->count > 0 ? call->operands[0] : NO_VARIABLE;
    return revision->count > 0;
}

static Variable pick_call(Generator *generator, const Program *parent, TypeFilter *wants)
{
    Variable picked = NO_VARIABLE;
    double total = 0;
    for (Variable at = 0; parent && at < program_length(parent); at++) {
        bool suits = false;
        for (size_t i = 0; i < program_operand_count(parent, at); i++)
            suits |= wants(generator, operand_type(parent, at, i));
        if (suits && model_attribute_at(generator->model, parent, at) &&
            rng_reservoir(generator->rng, &total,
                          at + 1 == program_length(parent) ? LAST_CALL_WEIGHT : 1))
            picked = at;
    }
    return picked;
}

bool revise_call_of_parent(Generator *generator, TypeFilter *wants, Revision *revision)
{
    *revision = (Revision){.replaces = NO_VARIABLE};
    for (int i = 0; i < PARENT_ATTEMPTS && revision->replaces == NO_VARIABLE; i++)
        revision->replaces = pick_call(generator, generator_pick_parent(generator), wants);
    if (revision->replaces == NO_VARIABLE)
        return false;
    generator_copy_until(generator, revision->replaces);
    return call_take_from_parent(generator, &revision->call) &&
           list_positions(generator, wants, revision);
}

bool revise_new_call(Generator *generator, Attribute *attribute, TypeFilter *wants,
                     Revision *revision)
{
    *revision = (Revision){.replaces = NO_VARIABLE};
    return attribute &&
           call_prepare(generator, attribute,
                        attribute->signatures.all ? MUST_SUCCEED : MAY_EXPLORE, &revision->call) &&
           list_positions(generator, wants, revision);
}

static Signature *pick_taking(Generator *generator, Use use, TypeFilter *wants)
{
    Signature *picked = NULL;
    double total = 0;
    array_each (signature, use.attribute->signatures.all)
        if (wants(generator, signature_type_at(*signature, use.position)) &&
            rng_reservoir(generator->rng, &total, signature_success_rate(*signature)))
            picked = *signature;
    return picked;
}

/* A new call, whose operand at the use's position comes first among the wanted ones. */
static bool revise_use(Generator *generator, Use use, TypeFilter *wants, Revision *revision)
{
    const Signature *signature = pick_taking(generator, use, wants);
    if (!signature)
        return revise_new_call(generator, use.attribute, wants, revision);
    *revision = (Revision){.replaces = NO_VARIABLE};
    Variable value = make_value(generator, signature_type_at(signature, use.position),
                                constraints_parameter(&use.attribute->constraints, use.position));
    if (!call_prepare_using(generator, use, value, MUST_SUCCEED, &revision->call) ||
        !list_positions(generator, wants, revision))
        return false;
    for (size_t i = 1; i < revision->count; i++) {
        if (revision->positions[i] != use.position)
            continue;
        revision->positions[i] = revision->positions[0];
        revision->positions[0] = use.position;
    }
    return true;
}

bool revise_to_extremes(Generator *generator, const Use *uses, TypeFilter *wants,
                        Revision *revision)
{
    Rng *rng = generator->rng;
    Attribute *lead = generator->mutant->lead.attribute;
    generator->mutant->traits |= TRAIT_EXTREME_VALUES;
    if (rng_chance(rng, PARENT_RATE) ? !revise_call_of_parent(generator, wants, revision)
        : lead                       ? !revise_new_call(generator, lead, wants, revision)
               : !uses || !revise_use(generator, rng_pick(rng, uses), wants, revision))
        return false;
    Attribute *attribute = generator->mutant->extreme_call = revision->call.attribute;
    const CallCounts *counts = &attribute->counts.extremes;
    double costly_rate = (double)counts->costly / ((double)counts->chosen + PRIOR_CALLS);
    return !attribute_is_denied(attribute) &&
           !rng_chance(rng, MIN(COSTLY_WEIGHT * costly_rate, SKIP_RATE_MAX));
}

Variable *revision_operand(Generator *generator, Revision *revision, size_t index)
{
    return call_operand(generator, &revision->call, revision->positions[index]);
}

void revision_finish(Generator *generator, Revision *revision)
{
    Variable result = call_finish(generator, &revision->call);
    if (revision->replaces != NO_VARIABLE) {
        const Program *parent = &generator->mutant->parent->program;
        generator->renaming[revision->replaces] =
            builder_typed(&generator->builder, result, program_type(parent, revision->replaces));
        if (generator->copied < program_length(parent))
            return;
    }
    if (rng_chance(generator->rng, FOLLOW_RATE))
        add_call_after(generator, result, revision->call.operands[0]);
}
