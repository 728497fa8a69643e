/* NOLINTBEGIN(misc-no-recursion) */
#include "worker/generate/generate.h"

#include "worker/model/weights.h"

enum { CAREFUL_ATTEMPTS = 6, RECEIVER_ATTEMPTS = 4, PRODUCER_ATTEMPTS = 3 };

static const double EXPLORE_RATE = 0.2;
static const double CAREFUL_SUCCESS = 0.7;
static const double SHORTEST_RATE = 0.3;
static const double CONSUME_RATE = 0.15;
/* Above this share of costly calls, large numbers are mostly left out. */
static const double SMALL_VALUES_COSTLY_RATE = 0.002;
static const double SMALL_VALUES_RATE = 0.9;

static TypeId pick_receiver_type(Generator *generator, const Attribute *attribute)
{
    for (int i = 0; attribute->receivers && i < RECEIVER_ATTEMPTS; i++) {
        TypeId type =
            attribute->receivers[rng_below(generator->rng, arrlenu(attribute->receivers))];
        if (can_make(generator, type))
            return type;
    }
    return UNKNOWN_TYPE;
}

/* Decides the types of the receiver and the arguments. */
static bool choose_shape(Generator *generator, CallOptions plan, Invocation *invocation,
                         Signature *shape)
{
    Attribute *attribute = plan.attribute;
    if (plan.signature) {
        *shape = *(invocation->signature = plan.signature);
        return !attribute->has_receiver || can_make(generator, shape->receiver);
    }
    bool has_subject = plan.subject != NO_VARIABLE;
    bool is_argument = has_subject && plan.position != RECEIVER;
    TypeId type = has_subject               ? generator_type_of(generator, plan.subject)
                  : attribute->has_receiver ? pick_receiver_type(generator, attribute)
                                            : UNKNOWN_TYPE;
    Signature *signature = signatures_pick_taking(attribute, is_argument ? plan.position : RECEIVER,
                                                  type, generator->rng);
    if (!signature && (is_argument || plan.must_succeed))
        return false;
    invocation->explores = !signature || (!is_argument && !plan.must_succeed &&
                                          rng_chance(generator->rng, EXPLORE_RATE));
    if (invocation->explores) {
        *shape = (Signature){.receiver = type};
        explore_arguments(generator, attribute, signature, shape);
    } else {
        invocation->signature = signature;
        *shape = *signature;
        if (!is_argument && (has_subject || rng_chance(generator->rng, 0.5)))
            shape->receiver = type;
    }
    return !attribute->has_receiver || shape->receiver != UNKNOWN_TYPE;
}

static Variable pass(Generator *generator, Opcode opcode, Text name, Variable value)
{
    return builder_add(&generator->builder, opcode, name, &value, 1);
}

static Variable make_argument(Generator *generator, const Invocation *invocation,
                              const Argument *argument, const Parameter *parameter)
{
    Variable first = invocation->count > 0 ? invocation->operands[0] : NO_VARIABLE;
    switch (argument->passing) {
    case PASS_SPLAT:
        return pass(generator, OP_SPLAT, NO_TEXT, make_value(generator, argument->type, NULL));
    case PASS_KEYWORD:
        return pass(generator, OP_KEYWORD, argument->name,
                    make_value(generator, argument->type, NULL));
    case PASS_BLOCK:
        return pass(generator, OP_BLOCK_ARGUMENT, NO_TEXT, make_closure(generator, first));
    case PASS_HOOK:
        return add_hook(generator, argument->name, make_closure(generator, first));
    default:
        if (generator->is_reentrant &&
            argument->type == generator->known->literal_types[OP_CLOSURE] &&
            argument->type != UNKNOWN_TYPE)
            return make_closure(generator, first);
        return make_value(generator, argument->type, parameter);
    }
}

bool invocation_prepare(Generator *generator, CallOptions plan, Invocation *invocation)
{
    Attribute *attribute = plan.attribute;
    Signature shape;
    *invocation = (Invocation){attribute};
    if (!attribute || !attribute->is_usable || !generator_may_place(generator, attribute) ||
        !choose_shape(generator, plan, invocation, &shape))
        return false;
    bool wanted_small_values = generator->wants_small_values;
    generator->wants_small_values |= attribute_costly_rate(attribute) > SMALL_VALUES_COSTLY_RATE &&
                                     rng_chance(generator->rng, SMALL_VALUES_RATE);
    for (int i = -attribute->has_receiver; i < (int)shape.count; i++) {
        Variable operand;
        if (plan.subject != NO_VARIABLE && plan.position == i)
            operand = plan.subject;
        else if (i == RECEIVER)
            operand = make_value(generator, shape.receiver, NULL);
        else
            operand = make_argument(generator, invocation, &shape.arguments[i],
                                    &attribute->parameters[i]);
        invocation->operands[invocation->count++] = operand;
    }
    generator->wants_small_values = wanted_small_values;
    return !opcode_is(attribute->opcode, REBINDS) ||
           builder_may_rebind(&generator->builder, invocation->operands[0]);
}

static TypeId expected_result(const Generator *generator, const Invocation *invocation)
{
    const Signature *signature = invocation->signature;
    Opcode opcode = invocation->attribute->opcode;
    if (opcode == OP_CLOSURE)
        return generator->known->literal_types[OP_CLOSURE];
    if (!signature || signature->result_varies || !opcode_is(opcode, HAS_VALUE))
        return UNKNOWN_TYPE;
    bool has_other_receiver =
        invocation->attribute->has_receiver &&
        generator_type_of(generator, invocation->operands[0]) != signature->receiver;
    return has_other_receiver ? UNKNOWN_TYPE : signature->result;
}

Variable invocation_finish(Generator *generator, const Invocation *invocation)
{
    Attribute *attribute = invocation->attribute;
    Builder *builder = &generator->builder;
    bool is_top_level = builder_depth(builder) == 0;
    Variable at = builder_add(builder, attribute->opcode, attribute_text(attribute),
                              invocation->operands, invocation->count);
    builder_typed(builder, at, expected_result(generator, invocation));
    if (opcode_is(attribute->opcode, OPENS_BODY))
        fill_body(generator, at, invocation->count > 0 ? invocation->operands[0] : NO_VARIABLE);
    Call call = {at, attribute, invocation->signature, invocation->explores, is_top_level};
    arrput(generator->mutant->calls, call);
    return at;
}

Variable add_call(Generator *generator, CallOptions plan)
{
    Invocation invocation;
    return invocation_prepare(generator, plan, &invocation)
               ? invocation_finish(generator, &invocation)
               : NO_VARIABLE;
}

bool invocation_take_over(Generator *generator, Invocation *invocation)
{
    const Program *parent = &generator->mutant->parent->program;
    Variable at = generator->copied;
    *invocation = (Invocation){knowledge_attribute_at(generator->known, parent, at),
                               .count = program_operand_count(parent, at)};
    if (!invocation->attribute || invocation->count > COUNT_OF(invocation->operands) ||
        opcode_is(invocation->attribute->opcode, OPENS_BODY))
        return false;
    for (size_t i = 0; i < invocation->count; i++)
        invocation->operands[i] = generator->renaming[program_operand(parent, at, i)];
    generator->copied++;
    return true;
}

Variable *invocation_operand(const Generator *generator, Invocation *invocation, int position)
{
    int index = position + invocation->attribute->has_receiver;
    if (index < 0 || index >= (int)invocation->count ||
        (index == 0 && opcode_is(invocation->attribute->opcode, REBINDS)))
        return NULL;
    Opcode opcode = program_opcode(generator->builder.program, invocation->operands[index]);
    return opcode_is(opcode, IS_PASSING) ? NULL : &invocation->operands[index];
}

static bool is_dependable(const Attribute *attribute)
{
    const CallCounts *counts = &attribute->counts;
    return attribute->signatures &&
           (double)counts->succeeded >= CAREFUL_SUCCESS * (double)counts->chosen;
}

static Use pick_call_on(Generator *generator, Type *type)
{
    const Use *consumer = !type->choices.attributes || rng_chance(generator->rng, CONSUME_RATE)
                              ? pick_use(type->consumers, generator->rng)
                              : NULL;
    return consumer ? *consumer
                    : (Use){pick_rare_attribute(&type->choices, generator->rng), RECEIVER};
}

Variable add_call_on(Generator *generator, Variable subject, bool must_succeed)
{
    Type *type = &generator->known->types[generator_type_of(generator, subject)];
    for (int i = 0; i < CAREFUL_ATTEMPTS; i++) {
        Use use = pick_call_on(generator, type);
        if (use.attribute && (!must_succeed || is_dependable(use.attribute)))
            return add_call(generator,
                            (CallOptions){use.attribute, subject, use.position, must_succeed});
    }
    return NO_VARIABLE;
}

static bool is_steady(const Producer *producer)
{
    return !producer->signature->result_varies && is_dependable(producer->attribute) &&
           signature_success_rate(producer->signature) >= CAREFUL_SUCCESS;
}

/* What makes a value out of no other of its type, as an allocation does, makes the oddest ones. */
static bool starts_afresh(const Producer *producer)
{
    return producer->signature->count == 0 &&
           producer->signature->receiver != producer->signature->result &&
           producer->attribute->receivers && arrlen(producer->attribute->receivers) == 1;
}

Variable add_producer_of(Generator *generator, TypeId type)
{
    const Producer *producers = generator->known->types[type].producers;
    const Producer *producer = NULL;
    for (int i = 0; producers && i < PRODUCER_ATTEMPTS && !(producer && starts_afresh(producer));
         i++) {
        const Producer *candidate = &producers[rng_below(generator->rng, arrlenu(producers))];
        producer = is_steady(candidate) ? candidate : producer;
    }
    if (!producer)
        return NO_VARIABLE;
    /* The shortest signature alone would make only empty things. */
    Signature *signature =
        signatures_pick(producer->attribute, producer->signature->receiver, generator->rng);
    if (signature->result != type || rng_chance(generator->rng, SHORTEST_RATE))
        signature = producer->signature;
    generator->nesting++;
    Variable made = add_call(
        generator, (CallOptions){producer->attribute, NO_VARIABLE, .signature = signature});
    generator->nesting--;
    return made;
}

Variable add_change_to(Generator *generator, Variable subject)
{
    const Type *type = &generator->known->types[generator_type_of(generator, subject)];
    const Use *use = pick_use(type->mutating_calls, generator->rng);
    return use ? add_call(generator, (CallOptions){use->attribute, subject, use->position, true})
               : NO_VARIABLE;
}
/* NOLINTEND(misc-no-recursion) */
