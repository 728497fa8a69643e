#include "worker/generate/generate.h"

enum { NEIGHBOURS = 6, NAMESAKES_MAX = 8, SIBLING_ATTEMPTS = 4, OBJECT_ATTEMPTS = 32 };

static const double NAMESAKE_RATE = 0.4;

Attribute *pick_neighbour(Generator *generator, const Attribute *attribute)
{
    Attribute **all = generator->model->reflected.attributes;
    size_t distance = 1 + rng_below(generator->rng, NEIGHBOURS);
    size_t rank = attribute->rank + (rng_chance(generator->rng, 0.5) ? distance : -distance);
    bool exists = attribute->namesake && rank < arrlenu(all);
    return exists && strcmp(all[rank]->key.owner, attribute->key.owner) == 0 ? all[rank] : NULL;
}

const Attribute *pick_namesake(Generator *generator, const Attribute *attribute)
{
    const Attribute *other = attribute->namesake;
    for (size_t steps = rng_below(generator->rng, NAMESAKES_MAX); other && steps > 0; steps--)
        other = other->namesake;
    return other;
}

static bool may_take(const Attribute *attribute, const Signature *signature)
{
    int arity = signature_arity(signature);
    if (!opcode_is(attribute->opcode, HAS_ARGUMENTS))
        return arity == attribute->min_arity && signature->count == (size_t)arity;
    return arity >= attribute->min_arity &&
           (attribute->max_arity == ARITY_UNBOUNDED || arity <= attribute->max_arity);
}

const Parameter *pick_namesake_parameter(Generator *generator, const Parameter *parameter)
{
    const Parameter *picked = parameter, *other = parameter->namesake;
    double total = 0;
    if (!other || !model_uses(generator->model, FEATURE_SIBLINGS))
        return parameter;
    for (int i = 0; other != parameter && i < NAMESAKES_MAX; i++, other = other->namesake)
        if (rng_reservoir(generator->rng, &total, other->kept_type != UNKNOWN_TYPE))
            picked = other;
    return picked;
}

/* A call that refuses every literal wants an object of the sort that other calls work on. */
TypeId pick_wanted_object(Generator *generator, const Attribute *attribute)
{
    const Model *model = generator->model;
    for (int i = 0; i < OBJECT_ATTEMPTS; i++) {
        const Attribute *other = i < OBJECT_ATTEMPTS / 4
                                     ? pick_neighbour(generator, attribute)
                                     : rng_pick(generator->rng, model->attributes);
        if (!other || other->signatures.with_coverage == 0)
            continue;
        const Signature *signature =
            other->signatures.all[rng_below(generator->rng, other->signatures.with_coverage)];
        size_t position = rng_below(generator->rng, signature->count + 1);
        TypeId type =
            position < signature->count ? signature->arguments[position].type : signature->receiver;
        if (can_make(generator, type) && !is_literal_type(model, type) &&
            (position < signature->count || !type_is_namespace(&model->types[type])))
            return type;
    }
    return UNKNOWN_TYPE;
}

const Attribute *follow_sibling(Generator *generator, const Attribute *attribute, Signature *guess)
{
    for (int i = 0; i < SIBLING_ATTEMPTS; i++) {
        const Attribute *sibling = rng_chance(generator->rng, NAMESAKE_RATE)
                                       ? pick_namesake(generator, attribute)
                                       : pick_neighbour(generator, attribute);
        const Signature *signature =
            sibling ? signatures_pick(&sibling->signatures, guess->receiver, generator->rng) : NULL;
        if (!signature || signature->count == 0 || !may_take(attribute, signature))
            continue;
        guess->count = signature->count;
        for (size_t j = 0; j < guess->count; j++) {
            Argument *argument = &guess->arguments[j];
            *argument = signature->arguments[j];
            /* Where a list takes a list, a set takes a set. */
            if (attribute->has_receiver && argument->passing == PASS_PLAIN &&
                argument->type == signature->receiver)
                argument->type = guess->receiver;
        }
        return sibling;
    }
    return NULL;
}
