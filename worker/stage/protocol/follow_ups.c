/* The calls that are given a mock, or that come after the one that was. */
#include "worker/stage/protocol/writer.h"
#include "worker/stage/walk.h"

enum { FOLLOW_UP_ATTEMPTS = 24 };

static const double ON_RESULT_RATE = 0.5;
static const double SHORTEST_RATE = 0.7;

void add_operands(Generator *generator, const Signature *types, PendingCall *call)
{
    if (call->attribute->has_receiver)
        call->operands[call->count++] = make_value(generator, types->receiver, NULL);
    for (size_t i = 0; i < types->count; i++) {
        const Argument *argument = &types->arguments[i];
        Variable value = argument->passing >= PASS_BLOCK
                             ? make_closure(generator, NO_VARIABLE)
                             : make_value(generator, argument->type,
                                          &call->attribute->constraints.parameters[i]);
        call->operands[call->count++] = pass_as(generator, argument, value);
    }
}

/* Further arguments are mostly left out, since a guess at them would only make the call fail. */
bool guess_call(Generator *generator, Use use, PendingCall *call)
{
    const Attribute *attribute = use.attribute;
    size_t needed =
        attribute->has_receiver +
        (size_t)MIN(MAX(use.position + 1, attribute->min_arity), SIGNATURE_ARGUMENTS_MAX);
    if (!call_prepare(generator, use.attribute, MAY_EXPLORE, call))
        return false;
    if (opcode_is(attribute->opcode, HAS_ARGUMENTS) && rng_chance(generator->rng, SHORTEST_RATE))
        call->count = MIN(call->count, needed);
    while (call->count > 0 && call->count < needed &&
           instruction_is(generator->builder.program, call->operands[call->count - 1], IS_PASSING))
        call->count--;
    while (call->count < needed)
        call->operands[call->count++] = make_any_literal(generator);
    return true;
}

static Variable make_path(MockWriter *writer)
{
    Generator *generator = writer->generator;
    buffer_set_text(&generator->text, program_text(generator->builder.program, writer->path));
    if (rng_chance(generator->rng, 0.8))
        buffer_add_string(&generator->text, MOCK_PATH);
    return add_literal(generator, OP_STRING);
}

static bool is_global(const Attribute *attribute)
{
    return attribute->opcode == OP_FUNCTION || strchr(attribute->key.owner, '#');
}

/* It may have failed for want of just such a path. */
static bool add_failed_call_with_path(MockWriter *writer)
{
    Generator *generator = writer->generator;
    for (int i = 0; i < FOLLOW_UP_ATTEMPTS; i++) {
        Signature types;
        PendingCall call = {pick_failed_call(writer->planner, &types)};
        if (!call.attribute || !is_global(call.attribute) || call.attribute->signatures.all ||
            types.arguments->type != generator_type_of(generator, writer->path))
            continue;
        add_operands(generator, &types, &call);
        call.operands[call.attribute->has_receiver] = make_path(writer);
        call_finish(generator, &call);
        return true;
    }
    return false;
}

/* What the call registered under a name, any call that takes a name may look up. */
static bool add_call_with_path(MockWriter *writer)
{
    Generator *generator = writer->generator;
    const Use *uses = generator_type(generator, writer->path)->consumers;
    if (rng_chance(generator->rng, 0.5) && add_failed_call_with_path(writer))
        return true;
    for (int i = 0; uses && i < FOLLOW_UP_ATTEMPTS; i++) {
        Use use = rng_pick(generator->rng, uses);
        if (use.position == 0 && is_global(use.attribute) && is_worth_trying(use.attribute))
            return add_call_using(generator, use, make_path(writer), MUST_SUCCEED) != NO_VARIABLE;
    }
    return false;
}

void add_follow_up(MockWriter *writer)
{
    Generator *generator = writer->generator;
    Variable first = writer->call.operands[0];
    bool has_result =
        writer->result != NO_VARIABLE &&
        generator_type(generator, writer->result)->choices.attributes &&
        !is_literal_type(generator->model, generator_type_of(generator, writer->result));
    if (writer->path != NO_VARIABLE &&
        !(has_result && rng_chance(generator->rng, ON_RESULT_RATE)) && add_call_with_path(writer))
        return;
    if (has_result)
        add_call_on(generator, writer->result, MAY_EXPLORE);
    else if (writer->call.attribute->has_receiver)
        add_call_on(generator, first, MUST_SUCCEED);
}

/* Its result is what the calls after it are made on. */
static void hand_over(MockWriter *writer, Use taker)
{
    Generator *generator = writer->generator;
    const Signature *known =
        taker.attribute->signatures.all ? taker.attribute->signatures.all[0] : NULL;
    PendingCall call;
    Variable *operand =
        guess_call(generator, taker, &call) ? call_operand(generator, &call, taker.position) : NULL;
    if (!operand)
        return;
    *operand = writer->object;
    writer->result = call_finish(generator, &call);
    if (known && opcode_is(taker.attribute->opcode, HAS_VALUE))
        builder_typed(&generator->builder, writer->result, known->result);
    else
        writer->result = NO_VARIABLE;
}

void write_follow_ups(MockWriter *writer)
{
    Generator *generator = writer->generator;
    const Fault *fault = writer->fault;
    size_t count = writer->mock->follow_up_count;
    for (size_t i = 0; i < (fault ? 2 * count : count); i++) {
        const FollowUp *next = &writer->mock->follow_ups[i % count];
        bool is_guarded = !next->taker.attribute && (fault || i + 1 < count);
        if (!fault && i + 1 == count)
            set_counter(generator, writer->calls, make_small_integer(generator, 0));
        if (is_guarded)
            add_idiom(generator, IDIOM_GUARD, NULL);
        reseed(writer, next->seed);
        if (next->taker.attribute)
            hand_over(writer, next->taker);
        else
            add_follow_up(writer);
        if (is_guarded)
            close_body(generator, NO_VARIABLE);
    }
    generator->rng = writer->chance;
    if (fault && fault->kind == FAULT_KEEP) {
        Variable kept = read_counter(generator, writer->kept, fault->lent_type);
        add_idiom(generator, IDIOM_COLLECT, NULL);
        add_guarded_call_on(generator, kept);
        disturb(writer, kept, fault->lent_type);
    }
}
