/* Object states that take several calls to reach. Simpler ones, such as an object that is
 * initialized twice, are among the language's forms. */
#include "worker/mutate/mutators.h"

enum { OVERRIDES_MAX = 16, VIEW_ATTEMPTS = 8, BLANK_CANDIDATES = 8, FIRST_BLANK_CALLS = 6 };

static const double OVERRIDE_OWN_RATE = 0.8;
static const double INTERRUPT_RATE = 0.5;
static const double RAISE_RATE = 0.8;
static const double STATIC_RATE = 0.2;
static const double STARTED_RATE = 0.5;

static Text pick_overridden(Generator *generator, TypeId instance)
{
    Model *model = generator->model;
    if (model->hook_names && !rng_chance(generator->rng, OVERRIDE_OWN_RATE))
        return rng_pick(generator->rng, model->hook_names);
    Attribute **all = model->types[instance].choices.attributes;
    const Attribute *own = all ? rng_pick(generator->rng, all) : NULL;
    return own && own->opcode == OP_METHOD ? attribute_text(own) : NO_TEXT;
}

/* It raises, collects garbage or just returns. */
static Variable make_override(Generator *generator)
{
    if (!rng_chance(generator->rng, INTERRUPT_RATE))
        return make_closure(generator, NO_VARIABLE);
    Variable closure = open_usual_closure(generator);
    add_idiom(generator, rng_chance(generator->rng, RAISE_RATE) ? IDIOM_RAISE : IDIOM_COLLECT,
              NULL);
    close_body(generator, NO_VARIABLE);
    return closure;
}

/* Overrides methods, since native methods call others of their class and trust the result. Nothing
 * tells which, so it overrides many at once. */
bool mutate_subclass(Generator *generator)
{
    Model *model = generator->model;
    Attribute *constructor = choose_attribute(&model->constructors, generator->rng);
    const Signature *signature =
        constructor ? signatures_pick(&constructor->signatures, UNKNOWN_TYPE, generator->rng)
                    : NULL;
    if (!signature || !generator_has(generator, OP_SUBCLASS_HOOK) || !model->closures.attributes)
        return false;
    Variable subclass = make_value(generator, signature->receiver, NULL);
    Variable closure = make_override(generator);
    for (int left = rng_between(generator->rng, 1, OVERRIDES_MAX); left > 0; left--) {
        Text name = pick_overridden(generator, signature->result);
        if (language_allows_hook(model->language, name))
            subclass = builder_add(&generator->builder, OP_SUBCLASS_HOOK, name,
                                   (Variable[]){closure, subclass}, 2);
    }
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

static bool is_object(const Generator *generator, TypeId type)
{
    return type_has_state(generator->model, type) && !is_literal_type(generator->model, type) &&
           can_make(generator, type);
}

static Variable make_filled(Generator *generator, TypeId type)
{
    PendingCall call;
    Attribute *constructor = type_constructor(&generator->model->types[type]);
    Variable made = rng_chance(generator->rng, 0.5) ? add_filled_value(generator, type)
                    : call_prepare(generator, constructor, MUST_SUCCEED, &call)
                        ? call_finish(generator, &call)
                        : NO_VARIABLE;
    return made != NO_VARIABLE ? made : make_value(generator, type, NULL);
}

/* An object made around one that has a method of the same name, as a decompressor is around a
 * stream. Its constructor may take anything, so only a later call tells what it needs. */
bool mutate_wrapper(Generator *generator)
{
    Attribute **attributes = choose_table(generator)->attributes;
    if (!attributes)
        return false;
    Attribute *method = rng_pick(generator->rng, attributes);
    const Attribute *inner = pick_namesake(generator, method);
    if (method->opcode != OP_METHOD || !inner || inner == method || !method->receivers ||
        !inner->receivers)
        return false;
    TypeId outer_type = rng_pick(generator->rng, method->receivers);
    TypeId inner_type = rng_pick(generator->rng, inner->receivers);
    PendingCall call;
    if (!is_object(generator, outer_type) || !is_object(generator, inner_type) ||
        !call_prepare(generator, type_constructor(&generator->model->types[outer_type]),
                      MUST_SUCCEED, &call))
        return false;
    Variable *operand = call_operand(generator, &call, 0);
    if (!operand || parameter_refuses(call.attribute->constraints.parameters, inner_type))
        return false;
    *operand = make_filled(generator, inner_type);
    call.signature = NULL;
    call.explores = true;
    Variable outer = builder_typed(&generator->builder, call_finish(generator, &call), outer_type);
    return add_call_using(generator, (Use){method, RECEIVER}, outer, MAY_EXPLORE) != NO_VARIABLE;
}

static bool can_borrow(const Generator *generator, const Attribute *attribute)
{
    return attribute->opcode == OP_METHOD && generator_has(generator, OP_BORROWED_METHOD) &&
           language_allows_hook(generator->model->language, attribute_text(attribute));
}

/* Takes the method from the call's own receiver, and applies it to another. */
static void finish_borrowed(Generator *generator, const PendingCall *call, Variable receiver)
{
    Variable operands[1 + COUNT_OF(call->operands)] = {call->operands[0], receiver};
    memcpy(operands + 2, call->operands + 1, (call->count - 1) * sizeof *operands);
    builder_add(&generator->builder, OP_BORROWED_METHOD, attribute_text(call->attribute), operands,
                call->count + 1);
}

/* A method applied to a receiver of another type. */
bool mutate_borrow(Generator *generator)
{
    Attribute *attribute = choose_aimed(generator, choose_table(generator));
    PendingCall call;
    if (!attribute || !can_borrow(generator, attribute) ||
        !call_prepare(generator, attribute, MUST_SUCCEED, &call))
        return false;
    finish_borrowed(generator, &call, make_value(generator, pick_any_type(generator, NULL), NULL));
    return true;
}

/* A way to get an instance from its class alone, without the constructor. */
static const Producer *pick_allocator(Generator *generator, const Attribute *attribute)
{
    const Type *types = generator->model->types;
    const Producer *picked = NULL;
    double total = 0;
    if (!attribute->has_receiver || !attribute->receivers)
        return NULL;
    TypeId type = rng_pick(generator->rng, attribute->receivers);
    array_each (producer, types[type].producers)
        if (producer->signature->count == 0 && producer->attribute->opcode != OP_CONSTRUCTOR &&
            type_is_namespace(&types[producer->signature->receiver]) &&
            !type_is_namespace(&types[producer->signature->result]) &&
            rng_reservoir(generator->rng, &total, 1))
            picked = producer;
    return picked;
}

/* Each method in turn, on an object that was never initialized. It thins out once all have had a
 * few. Borrowing the method gets past a check in the object's own lookup. */
bool mutate_uninitialized(Generator *generator)
{
    Rng *rng = generator->rng;
    Attribute **attributes = choose_table(generator)->attributes, *least = NULL;
    for (int i = 0; attributes && i < BLANK_CANDIDATES; i++) {
        Attribute *attribute = rng_pick(rng, attributes);
        if (!least || attribute->counts.blank_calls < least->counts.blank_calls)
            least = attribute;
    }
    if (!least || rng_below(rng, ++least->counts.blank_calls) >= FIRST_BLANK_CALLS)
        return false;
    const Producer *allocator = pick_allocator(generator, least);
    Variable blank = allocator
                         ? add_call_like(generator, allocator->attribute, allocator->signature)
                         : NO_VARIABLE;
    PendingCall call;
    if (blank == NO_VARIABLE ||
        !call_prepare_using(generator, (Use){least, RECEIVER},
                            builder_typed(&generator->builder, blank, allocator->signature->result),
                            MAY_EXPLORE, &call))
        return false;
    if (can_borrow(generator, least) && least->counts.blank_calls % 2 == 0)
        finish_borrowed(generator, &call, blank);
    else
        call_finish(generator, &call);
    /* Their failure says nothing of the call on a sound object. */
    array_clear(generator->mutant->calls);
    return true;
}
