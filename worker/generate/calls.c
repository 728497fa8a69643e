/* Arguments may be closures that hold calls, to a depth that author_is_cramped() bounds. */
/* NOLINTBEGIN(misc-no-recursion) */
#include "worker/generate/calls.h"

#include "worker/generate/arguments.h"
#include "worker/generate/blocks.h"
#include "worker/generate/values.h"
#include "worker/model/weights.h"

enum { CAREFUL_ATTEMPTS = 6, RECEIVER_ATTEMPTS = 4, MAKER_ATTEMPTS = 3 };

static const double EXPLORE_RATE = 0.2;
static const double CAREFUL_SUCCESS = 0.7;
static const double SHORTEST_RATE = 0.3;
static const double CONSUME_RATE = 0.15;
/* Above this share of costly calls, large numbers are mostly left out. */
static const double MODEST_COSTLY_RATE = 0.002;
static const double MODEST_RATE = 0.9;

static TypeId pick_receiver_type(Author *author, const Attribute *attribute)
{
    for (int i = 0; attribute->receivers && i < RECEIVER_ATTEMPTS; i++) {
        TypeId type = attribute->receivers[rng_below(author->rng, arrlenu(attribute->receivers))];
        if (can_make(author, type))
            return type;
    }
    return UNKNOWN_TYPE;
}

/* Decides the types of the receiver and the arguments. */
static bool choose_shape(Author *author, CallPlan plan, Invocation *invocation, Signature *shape)
{
    Attribute *attribute = plan.attribute;
    if (plan.signature) {
        *shape = *(invocation->signature = plan.signature);
        return !attribute->has_receiver || can_make(author, shape->receiver);
    }
    bool has_subject = plan.subject != NO_VARIABLE;
    bool is_argument = has_subject && plan.position != RECEIVER;
    TypeId type = has_subject               ? author_type_of(author, plan.subject)
                  : attribute->has_receiver ? pick_receiver_type(author, attribute)
                                            : UNKNOWN_TYPE;
    Signature *signature = signatures_pick_taking(attribute, is_argument ? plan.position : RECEIVER,
                                                  type, author->rng);
    if (!signature && (is_argument || plan.is_careful))
        return false;
    invocation->explores =
        !signature || (!is_argument && !plan.is_careful && rng_chance(author->rng, EXPLORE_RATE));
    if (invocation->explores) {
        *shape = (Signature){.receiver = type};
        explore_arguments(author, attribute, signature, shape);
    } else {
        invocation->signature = signature;
        *shape = *signature;
        if (!is_argument && (has_subject || rng_chance(author->rng, 0.5)))
            shape->receiver = type;
    }
    return !attribute->has_receiver || shape->receiver != UNKNOWN_TYPE;
}

static Variable pass(Author *author, Opcode opcode, Text name, Variable value)
{
    return builder_add(&author->builder, opcode, name, &value, 1);
}

static Variable make_argument(Author *author, const Invocation *invocation,
                              const Argument *argument, const Parameter *parameter)
{
    Variable first = invocation->count > 0 ? invocation->operands[0] : NO_VARIABLE;
    switch (argument->passing) {
    case PASS_SPLAT:
        return pass(author, OP_SPLAT, NO_TEXT, make_value(author, argument->type, NULL));
    case PASS_KEYWORD:
        return pass(author, OP_KEYWORD, argument->name, make_value(author, argument->type, NULL));
    case PASS_BLOCK:
        return pass(author, OP_BLOCK_ARGUMENT, NO_TEXT, make_closure(author, first));
    case PASS_HOOK:
        return add_hook(author, argument->name, make_closure(author, first));
    default:
        if (author->is_hostile && argument->type == author->known->literal_types[OP_CLOSURE] &&
            argument->type != UNKNOWN_TYPE)
            return make_closure(author, first);
        return make_value(author, argument->type, parameter);
    }
}

bool invocation_prepare(Author *author, CallPlan plan, Invocation *invocation)
{
    Attribute *attribute = plan.attribute;
    Signature shape;
    *invocation = (Invocation){attribute};
    if (!attribute || !attribute->is_usable || !author_may_place(author, attribute) ||
        !choose_shape(author, plan, invocation, &shape))
        return false;
    bool was_modest = author->is_modest;
    author->is_modest |= attribute_costly_rate(attribute) > MODEST_COSTLY_RATE &&
                         rng_chance(author->rng, MODEST_RATE);
    for (int i = -attribute->has_receiver; i < (int)shape.count; i++) {
        Variable operand;
        if (plan.subject != NO_VARIABLE && plan.position == i)
            operand = plan.subject;
        else if (i == RECEIVER)
            operand = make_value(author, shape.receiver, NULL);
        else
            operand =
                make_argument(author, invocation, &shape.arguments[i], &attribute->parameters[i]);
        invocation->operands[invocation->count++] = operand;
    }
    author->is_modest = was_modest;
    return !opcode_is(attribute->opcode, REBINDS) ||
           builder_may_rebind(&author->builder, invocation->operands[0]);
}

static TypeId expected_result(const Author *author, const Invocation *invocation)
{
    const Signature *signature = invocation->signature;
    Opcode opcode = invocation->attribute->opcode;
    if (opcode == OP_CLOSURE)
        return author->known->literal_types[OP_CLOSURE];
    if (!signature || signature->result_varies || !opcode_is(opcode, HAS_VALUE))
        return UNKNOWN_TYPE;
    bool has_other_receiver =
        invocation->attribute->has_receiver &&
        author_type_of(author, invocation->operands[0]) != signature->receiver;
    return has_other_receiver ? UNKNOWN_TYPE : signature->result;
}

Variable invocation_finish(Author *author, const Invocation *invocation)
{
    Attribute *attribute = invocation->attribute;
    Builder *builder = &author->builder;
    bool is_top_level = builder_depth(builder) == 0;
    Variable at = builder_add(builder, attribute->opcode, attribute_text(attribute),
                              invocation->operands, invocation->count);
    builder_typed(builder, at, expected_result(author, invocation));
    if (opcode_is(attribute->opcode, OPENS_BODY))
        fill_body(author, at, invocation->count > 0 ? invocation->operands[0] : NO_VARIABLE);
    Call call = {at, attribute, invocation->signature, invocation->explores, is_top_level};
    arrput(author->draft->calls, call);
    return at;
}

Variable add_call(Author *author, CallPlan plan)
{
    Invocation invocation;
    return invocation_prepare(author, plan, &invocation) ? invocation_finish(author, &invocation)
                                                         : NO_VARIABLE;
}

bool invocation_take_over(Author *author, Invocation *invocation)
{
    const Program *parent = &author->draft->parent->program;
    Variable at = author->copied;
    *invocation = (Invocation){knowledge_attribute_at(author->known, parent, at),
                               .count = program_operand_count(parent, at)};
    if (!invocation->attribute || invocation->count > COUNT_OF(invocation->operands) ||
        opcode_is(invocation->attribute->opcode, OPENS_BODY))
        return false;
    for (size_t i = 0; i < invocation->count; i++)
        invocation->operands[i] = author->renaming[program_operand(parent, at, i)];
    author->copied++;
    return true;
}

Variable *invocation_operand(const Author *author, Invocation *invocation, int position)
{
    int index = position + invocation->attribute->has_receiver;
    if (index < 0 || index >= (int)invocation->count ||
        (index == 0 && opcode_is(invocation->attribute->opcode, REBINDS)))
        return NULL;
    Opcode opcode = program_opcode(author->builder.program, invocation->operands[index]);
    return opcode_is(opcode, IS_PASSING) ? NULL : &invocation->operands[index];
}

static bool is_dependable(const Attribute *attribute)
{
    const Tallies *tallies = &attribute->tallies;
    return attribute->signatures &&
           (double)tallies->succeeded >= CAREFUL_SUCCESS * (double)tallies->chosen;
}

static Use pick_call_on(Author *author, Type *type)
{
    const Use *consumer = !type->menu.attributes || rng_chance(author->rng, CONSUME_RATE)
                              ? pick_use(type->consumers, author->rng)
                              : NULL;
    return consumer ? *consumer : (Use){pick_rare_attribute(&type->menu, author->rng), RECEIVER};
}

Variable add_call_on(Author *author, Variable subject, bool is_careful)
{
    Type *type = &author->known->types[author_type_of(author, subject)];
    for (int i = 0; i < CAREFUL_ATTEMPTS; i++) {
        Use use = pick_call_on(author, type);
        if (use.attribute && (!is_careful || is_dependable(use.attribute)))
            return add_call(author, (CallPlan){use.attribute, subject, use.position, is_careful});
    }
    return NO_VARIABLE;
}

static bool is_steady(const Maker *maker)
{
    return !maker->signature->result_varies && is_dependable(maker->attribute) &&
           signature_success_rate(maker->signature) >= CAREFUL_SUCCESS;
}

/* What makes a value out of no other of its type, as an allocation does, makes the oddest ones. */
static bool starts_afresh(const Maker *maker)
{
    return maker->signature->count == 0 && maker->signature->receiver != maker->signature->result &&
           maker->attribute->receivers && arrlen(maker->attribute->receivers) == 1;
}

Variable add_maker_of(Author *author, TypeId type)
{
    const Maker *makers = author->known->types[type].makers;
    const Maker *maker = NULL;
    for (int i = 0; makers && i < MAKER_ATTEMPTS && !(maker && starts_afresh(maker)); i++) {
        const Maker *candidate = &makers[rng_below(author->rng, arrlenu(makers))];
        maker = is_steady(candidate) ? candidate : maker;
    }
    if (!maker)
        return NO_VARIABLE;
    /* The shortest signature alone would make only empty things. */
    Signature *signature =
        signatures_pick(maker->attribute, maker->signature->receiver, author->rng);
    if (signature->result != type || rng_chance(author->rng, SHORTEST_RATE))
        signature = maker->signature;
    author->nesting++;
    Variable made =
        add_call(author, (CallPlan){maker->attribute, NO_VARIABLE, .signature = signature});
    author->nesting--;
    return made;
}

Variable add_change_to(Author *author, Variable subject)
{
    const Type *type = &author->known->types[author_type_of(author, subject)];
    const Use *use = pick_use(type->changers, author->rng);
    return use ? add_call(author, (CallPlan){use->attribute, subject, use->position, true})
               : NO_VARIABLE;
}
/* NOLINTEND(misc-no-recursion) */
