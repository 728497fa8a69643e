#include "worker/stage/protocol/writer.h"

/* Until the last call begins, the counter of calls stays above zero. */
enum { UNCOUNTED_CALLS = 99999 };

static const double PATH_RATE = 0.7;

static Variable make_subclass(MockWriter *writer, const Variable *closures)
{
    Generator *generator = writer->generator;
    const Mock *mock = writer->mock;
    PendingCall construction;
    reseed(writer, mock->seed);
    if (!call_prepare(generator, mock->base, MUST_SUCCEED, &construction))
        return NO_VARIABLE;
    for (size_t i = 0; i < mock->method_count; i++)
        construction.operands[0] =
            builder_add(&generator->builder, OP_SUBCLASS_HOOK, mock->methods[i].name,
                        (Variable[]){closures[i], construction.operands[0]}, 2);
    return call_finish(generator, &construction);
}

static Variable make_object(MockWriter *writer)
{
    Generator *generator = writer->generator;
    const Mock *mock = writer->mock;
    Variable closures[MOCK_METHODS_MAX] = {0};
    for (size_t i = 0; i < mock->method_count; i++)
        closures[i] = add_mock_method(writer, i);
    if (mock->base)
        return make_subclass(writer, closures);
    if (mock->methods[0].name.size == 0) {
        reseed(writer, mock->seed);
        return add_idiom(generator, IDIOM_OBJECT, closures);
    }
    Variable object = mock->is_probe ? add_query(generator, QUERY_PROBE)
                                     : add_hook(generator, mock->methods[0].name, closures[0]);
    for (size_t i = !mock->is_probe;
         i < mock->method_count && generator_has(generator, OP_FURTHER_HOOK); i++)
        object = builder_add(&generator->builder, OP_FURTHER_HOOK, mock->methods[i].name,
                             (Variable[]){closures[i], object}, 2);
    return object;
}

static bool write_operands(MockWriter *writer)
{
    Generator *generator = writer->generator;
    const Mock *mock = writer->mock;
    PendingCall *call = &writer->call;
    reseed(writer, mock->seed);
    if (!mock->has_types && !guess_call(generator, (Use){mock->attribute, mock->position}, call))
        return false;
    if (mock->has_types)
        add_operands(generator, &mock->types, call);
    size_t mocked = (size_t)mock->position + mock->attribute->has_receiver;
    for (size_t i = mock->attribute->has_receiver; i < call->count; i++) {
        Opcode opcode = program_opcode(generator->builder.program, call->operands[i]);
        if (i == mocked || (opcode != OP_STRING && opcode != OP_BYTES))
            continue;
        if (rng_chance(generator->rng, PATH_RATE))
            call->operands[i] = add_constant(generator, OP_STRING, MOCK_PATH);
        writer->path = call->operands[i];
    }
    return mocked < call->count;
}

/* A counter with a further element for each method. */
static Variable make_tally(MockWriter *writer)
{
    Generator *generator = writer->generator;
    Variable zeros[1 + MOCK_METHODS_MAX];
    for (size_t i = 0; i <= writer->mock->method_count; i++)
        zeros[i] = make_small_integer(generator, 0);
    Variable tally = add_collection(generator, OP_ARRAY, zeros, 1 + writer->mock->method_count);
    int start = writer->mock->follow_up_count > 0 ? UNCOUNTED_CALLS : 0;
    set_counter(generator, tally, make_small_integer(generator, start));
    return tally;
}

static bool write_program(MockWriter *writer)
{
    Generator *generator = writer->generator;
    const Program *program = generator->builder.program;
    const Mock *mock = writer->mock;
    if (!write_operands(writer))
        return false;
    Variable *operand = &writer->call.operands[mock->position + mock->attribute->has_receiver];
    Opcode passing = program_opcode(program, *operand);
    if (passing != OP_KEYWORD && opcode_is(passing, IS_PASSING))
        return false;
    writer->replaced = passing == OP_KEYWORD ? program_operand(program, *operand, 0) : *operand;
    writer->calls = writer->fault ? NO_VARIABLE : make_tally(writer);
    writer->self = add_idiom(generator, IDIOM_COUNTER, NULL);
    writer->kept = add_idiom(generator, IDIOM_COUNTER, NULL);
    writer->storage = add_idiom(
        generator, has_idiom(generator, IDIOM_STORAGE) ? IDIOM_STORAGE : IDIOM_COUNTER, NULL);
    Variable object = make_object(writer);
    if (object == NO_VARIABLE)
        return false;
    set_counter(generator, writer->self, object);
    writer->object = object;
    if (passing == OP_KEYWORD) {
        AUTO_FREE char *name = text_copy(program_text(program, *operand));
        object = builder_add(&generator->builder, OP_KEYWORD, text_of(name), &object, 1);
    }
    *operand = object;
    reseed(writer, mock->seed);
    writer->call.signature = NULL;
    /* What was kept is of use even if the call raises. */
    if (writer->fault && writer->fault->kind >= FAULT_KEEP && mock->follow_up_count == 0) {
        add_idiom(generator, IDIOM_GUARD, NULL);
        call_finish(generator, &writer->call);
        close_body(generator, NO_VARIABLE);
        return true;
    }
    Variable result = call_finish(generator, &writer->call);
    if (mock->has_types && opcode_is(mock->attribute->opcode, HAS_VALUE))
        writer->result = builder_typed(&generator->builder, result, mock->types.result);
    if (writer->fault && writer->fault->kind == FAULT_REENTER && writer->result != NO_VARIABLE)
        set_counter(generator, writer->kept, result);
    return true;
}

Variable mock_write(Planner *planner, const Mock *mock, const Fault *fault)
{
    Generator *generator = planner_start(planner);
    MockWriter writer = {planner,
                         generator,
                         mock,
                         fault,
                         generator->rng,
                         .call = {mock->attribute},
                         .path = NO_VARIABLE,
                         .result = NO_VARIABLE};
    generator->wants_small_values = true;
    bool ok = write_program(&writer);
    if (ok)
        write_follow_ups(&writer);
    generator->rng = writer.chance;
    return !ok ? NO_VARIABLE : fault ? writer.kept : writer.calls;
}
