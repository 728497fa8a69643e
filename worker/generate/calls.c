/* NOLINTBEGIN(misc-no-recursion) */
#include "worker/generate/generate.h"

enum { CALL_ATTEMPTS = 6, RECEIVER_ATTEMPTS = 4, PRODUCER_ATTEMPTS = 3 };

static const double EXPLORE_RATE = 0.2;
static const double RELIABLE_SUCCESS_RATE = 0.7;
static const double SHORTEST_RATE = 0.3;
/* Above this share of costly calls, large numbers are mostly left out. */
static const double SMALL_VALUES_COSTLY_RATE = 0.002;
static const double SMALL_VALUES_RATE = 0.9;
static const double FILL_RATE = 0.25;
/* A call on an empty object mostly returns before it looks at its numbers. */
static const double EXTREME_FILL_RATE = 0.8;
/* A call that succeeds less often than this mostly gets plain values. */
static const double POOR_SUCCESS_RATE = 0.2;
static const double PLAIN_RATE = 0.6;
/* After this many calls of a constructor, the chance that a size is guessed has halved. */
static const double SIZE_GUESSES = 50;
static const double CONSTRUCTOR_WEIGHT = 20;
/* Of a first argument that gives a size, against one that gives contents, and any other. */
static const double CONTENTS_WEIGHT = 0.4;
static const double OTHER_WEIGHT = 0.05;

typedef struct {
    Attribute *attribute;
    CallMode mode;
    Variable subject;     /* a value that the call must use, or NO_VARIABLE */
    int position;         /* of the subject */
    Signature *signature; /* one that it must follow, or NULL */
    bool fills;           /* it makes a value with contents */
    bool is_guess;        /* the signature is not in the map */
} CallOptions;

static TypeId pick_receiver_type(Generator *generator, const Attribute *attribute)
{
    for (int i = 0; attribute->receivers && i < RECEIVER_ATTEMPTS; i++) {
        TypeId type = rng_pick(generator->rng, attribute->receivers);
        if (can_make(generator, type))
            return type;
    }
    return UNKNOWN_TYPE;
}

/* Takes the types of the receiver and the arguments from a known signature, or guesses them. */
static bool choose_types(Generator *generator, CallOptions options, PendingCall *call,
                         Signature *types)
{
    Attribute *attribute = options.attribute;
    if (options.signature) {
        *types = *options.signature;
        call->explores = options.is_guess;
        call->signature = options.is_guess ? NULL : options.signature;
        return !attribute->has_receiver || can_make(generator, types->receiver);
    }
    bool has_subject = options.subject != NO_VARIABLE;
    bool is_argument = has_subject && options.position != RECEIVER;
    TypeId type = has_subject               ? generator_type_of(generator, options.subject)
                  : attribute->has_receiver ? pick_receiver_type(generator, attribute)
                                            : UNKNOWN_TYPE;
    Signature *signature = signatures_pick_taking(
        &attribute->signatures, is_argument ? options.position : RECEIVER, type, generator->rng);
    if (!signature && (is_argument || options.mode == MUST_SUCCEED))
        return false;
    call->explores = !signature || (!is_argument && options.mode == MAY_EXPLORE &&
                                    rng_chance(generator->rng, EXPLORE_RATE));
    if (call->explores) {
        *types = (Signature){.receiver = type};
        call->guide = explore_arguments(generator, attribute, signature, types);
    } else {
        call->signature = signature;
        *types = *signature;
        if (!is_argument && (has_subject || rng_chance(generator->rng, 0.5)))
            types->receiver = type;
    }
    return !attribute->has_receiver || types->receiver != UNKNOWN_TYPE;
}

static Variable pass(Generator *generator, Opcode opcode, Text name, Variable value)
{
    return builder_add(&generator->builder, opcode, name, &value, 1);
}

static Variable make_argument(Generator *generator, const PendingCall *call,
                              const Argument *argument, const Parameter *parameter)
{
    Variable first = call->count > 0 ? call->operands[0] : NO_VARIABLE;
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
        if (generator->is_reentrant && argument->type == literal_type(generator, OP_CLOSURE) &&
            argument->type != UNKNOWN_TYPE)
            return make_closure(generator, first);
        return make_value(generator, argument->type, parameter);
    }
}

static FillMode choose_filling(Generator *generator, CallOptions options)
{
    const CallCounts *counts = &options.attribute->counts.calls;
    if (options.fills || !model_uses(generator->model, FEATURE_CONTENTS))
        return options.fills ? FILLING_INSIDE : FILLING_NONE;
    if ((double)counts->succeeded <= POOR_SUCCESS_RATE * (double)counts->chosen &&
        rng_chance(generator->rng, PLAIN_RATE))
        return FILLING_PLAIN;
    double rate = generator->mutant->traits & TRAIT_EXTREME_VALUES ? EXTREME_FILL_RATE : FILL_RATE;
    return rng_chance(generator->rng, rate) ? FILLING_OBJECTS : FILLING_NONE;
}

static void make_operands(Generator *generator, CallOptions options, const Signature *types,
                          PendingCall *call)
{
    const Attribute *attribute = call->attribute;
    for (int i = -attribute->has_receiver; i < (int)types->count; i++) {
        Variable operand;
        generator->first_operand = call->count > 0 ? call->operands[0] : NO_VARIABLE;
        if (options.subject != NO_VARIABLE && options.position == i)
            operand = options.subject;
        else if (i == RECEIVER)
            operand = make_value(generator, types->receiver, &attribute->constraints.receiver);
        else
            operand = make_argument(generator, call, &types->arguments[i],
                                    &call->guide->constraints.parameters[i]);
        call->operands[call->count++] = operand;
    }
}

static bool prepare(Generator *generator, CallOptions options, PendingCall *call)
{
    Attribute *attribute = options.attribute;
    Signature types;
    *call = (PendingCall){attribute, .guide = attribute};
    if (!attribute || !attribute->is_usable || !generator_may_place(generator, attribute) ||
        (attribute_is_denied(attribute) && !rng_chance(generator->rng, DENIED_RATE)) ||
        !choose_types(generator, options, call, &types))
        return false;
    bool wanted_small_values = generator->wants_small_values;
    generator->wants_small_values |=
        counts_costly_rate(&attribute->counts) > SMALL_VALUES_COSTLY_RATE &&
        rng_chance(generator->rng, SMALL_VALUES_RATE);
    const Attribute *outer_callee = generator->callee;
    Variable outer_operand = generator->first_operand;
    FillMode outer_filling = generator->filling;
    generator->callee = call->guide;
    generator->filling = choose_filling(generator, options);
    make_operands(generator, options, &types, call);
    generator->callee = outer_callee;
    generator->first_operand = outer_operand;
    generator->filling = outer_filling;
    generator->wants_small_values = wanted_small_values;
    return !opcode_is(attribute->opcode, REBINDS) ||
           builder_may_rebind(&generator->builder, call->operands[0]);
}

static TypeId expected_result(const Generator *generator, const PendingCall *call)
{
    const Signature *signature = call->signature;
    Opcode opcode = call->attribute->opcode;
    if (opcode == OP_CLOSURE)
        return literal_type(generator, OP_CLOSURE);
    if (!signature || signature->result_varies || !opcode_is(opcode, HAS_VALUE))
        return UNKNOWN_TYPE;
    bool has_other_receiver =
        call->attribute->has_receiver &&
        generator_type_of(generator, call->operands[0]) != signature->receiver;
    return has_other_receiver ? UNKNOWN_TYPE : signature->result;
}

Variable call_finish(Generator *generator, const PendingCall *call)
{
    Attribute *attribute = call->attribute;
    Builder *builder = &generator->builder;
    bool is_top_level = builder_depth(builder) == 0;
    Variable at = builder_add(builder, attribute->opcode, attribute_text(attribute), call->operands,
                              call->count);
    builder_typed(builder, at, expected_result(generator, call));
    if (opcode_is(attribute->opcode, OPENS_BODY))
        fill_body(generator, at, call->count > 0 ? call->operands[0] : NO_VARIABLE);
    Call written = {at, attribute, call->signature, call->explores, is_top_level};
    arrput(generator->mutant->calls, written);
    return at;
}

bool call_prepare(Generator *generator, Attribute *attribute, CallMode mode, PendingCall *call)
{
    return prepare(generator, (CallOptions){attribute, mode, NO_VARIABLE}, call);
}

bool call_prepare_using(Generator *generator, Use use, Variable subject, CallMode mode,
                        PendingCall *call)
{
    return prepare(generator, (CallOptions){use.attribute, mode, subject, use.position}, call);
}

Variable add_call_using(Generator *generator, Use use, Variable subject, CallMode mode)
{
    PendingCall call;
    return call_prepare_using(generator, use, subject, mode, &call) ? call_finish(generator, &call)
                                                                    : NO_VARIABLE;
}

Variable add_call(Generator *generator, Attribute *attribute, CallMode mode)
{
    return add_call_using(generator, (Use){attribute}, NO_VARIABLE, mode);
}

Variable add_call_like(Generator *generator, Attribute *attribute, Signature *signature)
{
    PendingCall call;
    CallOptions options = {attribute, MUST_SUCCEED, NO_VARIABLE, .signature = signature};
    return prepare(generator, options, &call) ? call_finish(generator, &call) : NO_VARIABLE;
}

bool call_take_from_parent(Generator *generator, PendingCall *call)
{
    const Program *parent = &generator->mutant->parent->program;
    Variable at = generator->copied;
    *call = (PendingCall){model_attribute_at(generator->model, parent, at),
                          .count = program_operand_count(parent, at)};
    if (!call->attribute || call->count > COUNT_OF(call->operands) ||
        opcode_is(call->attribute->opcode, OPENS_BODY))
        return false;
    rename_operands(parent, at, generator->renaming, call->operands);
    generator->copied++;
    return true;
}

Variable *call_operand(const Generator *generator, PendingCall *call, int position)
{
    int index = position + call->attribute->has_receiver;
    if (index < 0 || index >= (int)call->count ||
        (index == 0 && opcode_is(call->attribute->opcode, REBINDS)))
        return NULL;
    Opcode opcode = program_opcode(generator->builder.program, call->operands[index]);
    return opcode_is(opcode, IS_PASSING) ? NULL : &call->operands[index];
}

/* The calls under test belong in sequences even if they often fail. */
static bool is_reliable(const Attribute *attribute)
{
    const CallCounts *counts = &attribute->counts.calls;
    return attribute->signatures.all &&
           (attribute->is_extension ||
            (double)counts->succeeded >= RELIABLE_SUCCESS_RATE * (double)counts->chosen);
}

Variable add_call_on(Generator *generator, Variable subject, CallMode mode)
{
    Use aimed = choose_aimed_use(generator, generator_type_of(generator, subject));
    if (aimed.attribute)
        return add_call_using(generator, aimed, subject, mode);
    Type *type = generator_type(generator, subject);
    for (int i = 0; i < CALL_ATTEMPTS; i++) {
        Use use = choose_use_of(type, generator->rng);
        if (use.attribute && (mode == MAY_EXPLORE || is_reliable(use.attribute)))
            return add_call_using(generator, use, subject, mode);
    }
    return NO_VARIABLE;
}

void add_call_after(Generator *generator, Variable result, Variable first_operand)
{
    const Model *model = generator->model;
    if (type_has_state(model, generator_type_of(generator, result)))
        add_call_on(generator, result, MUST_SUCCEED);
    else if (type_has_state(model, generator_type_of(generator, first_operand)))
        add_call_on(generator, first_operand, MUST_SUCCEED);
}

static bool is_reliable_producer(const Producer *producer)
{
    return !producer->signature->result_varies && is_reliable(producer->attribute) &&
           signature_success_rate(producer->signature) >= RELIABLE_SUCCESS_RATE;
}

/* A call such as `Foo.allocate`. It is preferred, since it may leave the value uninitialized. */
static bool is_allocator(const Producer *producer)
{
    return producer->signature->count == 0 &&
           producer->signature->receiver != producer->signature->result &&
           producer->attribute->receivers && arrlen(producer->attribute->receivers) == 1;
}

Variable add_producer_of(Generator *generator, TypeId type)
{
    const Producer *producers = generator->model->types[type].producers;
    const Producer *producer = NULL;
    for (int i = 0; producers && i < PRODUCER_ATTEMPTS && !(producer && is_allocator(producer));
         i++) {
        const Producer *candidate = &rng_pick(generator->rng, producers);
        producer = is_reliable_producer(candidate) ? candidate : producer;
    }
    if (!producer)
        return NO_VARIABLE;
    /* The producer's own signature is the shortest, which would make only empty collections. */
    Signature *signature = signatures_pick(&producer->attribute->signatures,
                                           producer->signature->receiver, generator->rng);
    if (signature->result != type || rng_chance(generator->rng, SHORTEST_RATE))
        signature = producer->signature;
    generator->nesting++;
    Variable made = add_call_like(generator, producer->attribute, signature);
    generator->nesting--;
    return made;
}

static double filling_weight(const Generator *generator, const Signature *signature, TypeId type)
{
    const Argument *first = signature->arguments;
    if (signature->count == 0 || signature->result != type || signature->result_varies ||
        signature->receiver == type || first->passing != PASS_PLAIN)
        return 0;
    bool has_contents = first->type == literal_type(generator, OP_ARRAY) ||
                        first->type == literal_type(generator, OP_BYTES) ||
                        first->type == literal_type(generator, OP_STRING);
    double rate = signature_success_rate(signature) / (double)signature->count;
    return rate * rate *
           (first->type == literal_type(generator, OP_INTEGER) ? 1
            : has_contents                                     ? CONTENTS_WEIGHT
                                                               : OTHER_WEIGHT);
}

/* Most constructors of collections take a size, which exploring may be slow to find. */
static bool may_take_size(Generator *generator, const Attribute *attribute, const Signature *sized)
{
    const Parameter *first = attribute->constraints.parameters;
    return attribute->opcode == OP_CONSTRUCTOR && attribute->min_arity <= 1 &&
           !signatures_find(&attribute->signatures, sized) &&
           !parameter_refuses(first, sized->arguments[0].type) &&
           rng_chance(generator->rng,
                      SIZE_GUESSES / (SIZE_GUESSES + (double)attribute->counts.calls.chosen));
}

Variable add_filled_value(Generator *generator, TypeId type)
{
    const Type *made = &generator->model->types[type];
    CallOptions options = {NULL, MUST_SUCCEED, NO_VARIABLE, .fills = true};
    double total = 0;
    if (type_is_namespace(made))
        return NO_VARIABLE;
    array_each (producer, made->producers) {
        Attribute *attribute = producer->attribute;
        if (opcode_is(attribute->opcode, HAS_ARGUMENTS) && attribute->max_arity != 0 &&
            producer->signature->receiver != type && !producer->signature->result_varies &&
            rng_reservoir(generator->rng, &total,
                          attribute->opcode == OP_CONSTRUCTOR ? CONSTRUCTOR_WEIGHT : 1))
            options.attribute = attribute;
    }
    if (!options.attribute)
        return NO_VARIABLE;
    total = 0;
    array_each (signature, options.attribute->signatures.all)
        if (rng_reservoir(generator->rng, &total, filling_weight(generator, *signature, type)))
            options.signature = *signature;
    Signature sized = {.receiver = options.attribute->signatures.all[0]->receiver,
                       .count = 1,
                       .arguments = {{PASS_PLAIN, literal_type(generator, OP_INTEGER), NO_TEXT}}};
    options.is_guess = may_take_size(generator, options.attribute, &sized);
    options.signature = options.is_guess ? &sized : options.signature;
    PendingCall call;
    generator->nesting++;
    bool is_prepared = options.signature && prepare(generator, options, &call);
    generator->nesting--;
    return is_prepared ? builder_typed(&generator->builder, call_finish(generator, &call), type)
                       : NO_VARIABLE;
}

Variable add_mutating_call(Generator *generator, Variable subject)
{
    const Type *type = generator_type(generator, subject);
    const Use *use = choose_use(type->mutating_calls, generator->rng);
    return use ? add_call_using(generator, *use, subject, MUST_SUCCEED) : NO_VARIABLE;
}
/* NOLINTEND(misc-no-recursion) */
