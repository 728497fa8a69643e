/* Object states that take several calls to reach. Simpler ones, such as an object that is allocated
 * and never initialized, are among the language's forms. */
#include "worker/mutate/mutators.h"

enum { VIEW_ATTEMPTS = 8 };

static const double OVERRIDE_OWN_RATE = 0.6;
static const double STATIC_RATE = 0.2;
static const double STARTED_RATE = 0.5;

static Text pick_overridden(Generator *generator, TypeId instance)
{
    Model *model = generator->model;
    if (model->hook_names && !rng_chance(generator->rng, OVERRIDE_OWN_RATE))
        return rng_pick(generator->rng, model->hook_names);
    const Attribute *own = choose_attribute(&model->types[instance].choices, generator->rng);
    return own && own->opcode == OP_METHOD ? attribute_text(own) : NO_TEXT;
}

/* Overrides a method, since native methods call others of their class and trust the result. */
bool mutate_subclass(Generator *generator)
{
    Model *model = generator->model;
    Attribute *constructor = choose_attribute(&model->constructors, generator->rng);
    const Signature *signature =
        constructor ? signatures_pick(&constructor->signatures, UNKNOWN_TYPE, generator->rng)
                    : NULL;
    if (!signature || !generator_has(generator, OP_SUBCLASS_HOOK) || !model->closures.attributes)
        return false;
    Text name = pick_overridden(generator, signature->result);
    if (!language_allows_hook(model->language, name))
        return false;
    Variable parent = make_value(generator, signature->receiver, NULL);
    Variable operands[] = {make_closure(generator, NO_VARIABLE), parent};
    Variable subclass = builder_add(&generator->builder, OP_SUBCLASS_HOOK, name, operands, 2);
    builder_typed(&generator->builder, subclass, signature->receiver);
    if (rng_chance(generator->rng, STATIC_RATE))
        return add_call_on(generator, subclass, MUST_SUCCEED) != NO_VARIABLE;
    Variable instance =
        add_call_using(generator, (Use){constructor, RECEIVER}, subclass, MUST_SUCCEED);
    return instance != NO_VARIABLE && add_call_on(generator, instance, MUST_SUCCEED) != NO_VARIABLE;
}

/* Whether a value may still point into what it was made from. */
static bool may_be_view(const Model *model, TypeId type, TypeId owner)
{
    if (type == owner)
        return true; /* a slice may share its storage */
    for (Opcode opcode = 0; opcode < OP_GLOBAL; opcode++)
        if (model->literal_types[opcode] == type)
            return false;
    return type != model->false_type && model->types[type].choices.attributes;
}

static Variable make_view(Generator *generator, Variable owner)
{
    TypeId type = generator_type_of(generator, owner);
    Type *described = &generator->model->types[type];
    for (int i = 0; i < VIEW_ATTEMPTS; i++) {
        const Use *consumer = choose_use(described->consumers, generator->rng);
        Use use = consumer && i % 2
                      ? *consumer
                      : (Use){choose_attribute(&described->choices, generator->rng), RECEIVER};
        const Signature *signature =
            use.attribute ? signatures_pick_taking(&use.attribute->signatures, use.position, type,
                                                   generator->rng)
                          : NULL;
        if (signature && may_be_view(generator->model, signature->result, type))
            return add_call_using(generator, use, owner, MUST_SUCCEED);
    }
    return NO_VARIABLE;
}

/* An iterator or a view that is used after its owner has changed. */
bool mutate_stale_view(Generator *generator)
{
    Variable owner = make_subject(generator);
    Variable view = owner != NO_VARIABLE ? make_view(generator, owner) : NO_VARIABLE;
    if (view == NO_VARIABLE)
        return false;
    if (rng_chance(generator->rng, STARTED_RATE))
        add_call_on(generator, view, MUST_SUCCEED);
    mutate_target(generator, owner);
    return add_call_on(generator, view, MUST_SUCCEED) != NO_VARIABLE;
}

/* A method applied to a receiver of another type. */
bool mutate_borrow(Generator *generator)
{
    Attribute *attribute = choose_aimed(generator, choose_table(generator));
    PendingCall call;
    if (!attribute || attribute->opcode != OP_METHOD ||
        !generator_has(generator, OP_BORROWED_METHOD) ||
        !language_allows_hook(generator->model->language, attribute_text(attribute)) ||
        !call_prepare(generator, attribute, MUST_SUCCEED, &call))
        return false;
    Variable operands[1 + COUNT_OF(call.operands)] = {
        call.operands[0], make_value(generator, pick_any_type(generator, NULL), NULL)};
    memcpy(operands + 2, call.operands + 1, (call.count - 1) * sizeof *operands);
    builder_add(&generator->builder, OP_BORROWED_METHOD, attribute_text(attribute), operands,
                call.count + 1);
    return true;
}
