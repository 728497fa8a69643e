#include "worker/stage/mock.h"

enum { FOLLOW_UP_ATTEMPTS = 24, ENDS_AT_MAX = 4 };
/* Until the last call begins, the counter of calls stays above zero. */
enum { UNCOUNTED_CALLS = 99999 };

static const double PATH_RATE = 0.5;
static const double ENDING_RATE = 0.4;
static const double ON_RESULT_RATE = 0.5;
static const double SHORTEST_RATE = 0.7;

typedef struct {
    Planner *planner;
    Generator *generator;
    const Mock *mock;
    const Fault *fault;
    Rng *chance; /* the planner's own, for what may differ each time */
    Rng seeded;
    PendingCall call;
    Variable replaced; /* the operand whose place the mock takes */
    Variable path;     /* a string among the operands, or NO_VARIABLE */
    Variable calls, self, kept, storage, object, result;
} Writer;

static void reseed(Writer *writer, uint64_t seed)
{
    writer->seeded.state = seed;
    writer->generator->rng = &writer->seeded;
}

/* Sizes and codes that protocols answer with. */
static Variable make_usual(Generator *generator, uint64_t which)
{
    static const int numbers[] = {0, 0, 1, 64, 512};
    which %= COUNT_OF(numbers) + 1;
    return which < COUNT_OF(numbers) ? make_small_integer(generator, numbers[which])
                                     : add_constant(generator, OP_NIL, "");
}

static Variable make_empty(Generator *generator)
{
    static const Opcode opcodes_of[] = {OP_STRING, OP_BYTES, OP_NIL};
    Opcode opcode = opcodes_of[rng_below(generator->rng, COUNT_OF(opcodes_of))];
    return rng_chance(generator->rng, 0.7) && generator_has(generator, opcode)
               ? add_constant(generator, opcode, "")
               : make_small_integer(generator, 0);
}

static Variable make_table(Writer *writer)
{
    Variable answers[MOCK_TABLE_LENGTH];
    for (size_t i = 0; i < MOCK_TABLE_LENGTH; i++)
        answers[i] = make_usual(writer->generator, writer->mock->table[i]);
    return add_collection(writer->generator, OP_ARRAY, answers, MOCK_TABLE_LENGTH);
}

/* A real value that has a method of the name, and so keeps the state that goes with it. */
static Variable make_backing(Writer *writer, Text name)
{
    Generator *generator = writer->generator;
    TypeId replaced = generator_type_of(generator, writer->replaced), picked = UNKNOWN_TYPE;
    double total = 0;
    array_each (attribute, generator->model->reflected.attributes) {
        if ((*attribute)->opcode != OP_METHOD || !(*attribute)->receivers ||
            !text_equals(attribute_text(*attribute), name))
            continue;
        if (array_contains((*attribute)->receivers, replaced) && rng_chance(generator->rng, 0.8))
            return writer->replaced;
        if (rng_reservoir(generator->rng, &total, 1))
            picked = (*attribute)->receivers[0];
    }
    return can_make(generator, picked) ? make_large(writer->planner, picked, NULL) : NO_VARIABLE;
}

typedef enum {
    ANSWER_USUAL,
    ANSWER_LITERAL,
    ANSWER_REPLACED,
    ANSWER_SELF,
    ANSWER_IDIOM,
    ANSWER_FORWARD,
} AnswerKind;

/* Writes what the answer needs outside the method, where it lasts from call to call. */
static AnswerKind prepare_answer(Writer *writer, Text name, Variable *value)
{
    static const double totals[] = {3, 5, 6, 7, 13, 17};
    Generator *generator = writer->generator;
    AnswerKind kind = (AnswerKind)rng_weighted(generator->rng, totals, COUNT_OF(totals));
    *value = NO_VARIABLE;
    if (kind == ANSWER_FORWARD && has_idiom(generator, IDIOM_FORWARD))
        *value = make_backing(writer, name);
    else if (kind == ANSWER_IDIOM && has_idiom(generator, IDIOM_ANSWER))
        *value = make_table(writer);
    else if (kind == ANSWER_LITERAL)
        *value = make_value(generator, pick_any_type(generator, NULL), NULL);
    else if (kind == ANSWER_REPLACED || kind == ANSWER_SELF)
        *value = writer->replaced;
    if (*value != NO_VARIABLE)
        return kind;
    *value = make_usual(generator, rng_next(generator->rng));
    return ANSWER_USUAL;
}

static void rebind(Generator *generator, Variable variable, Variable value)
{
    builder_add(&generator->builder, OP_REASSIGN, NO_TEXT, (Variable[]){variable, value}, 2);
}

static Variable add_answer(Writer *writer, AnswerKind kind, Variable value, Text name,
                           Variable arguments)
{
    Generator *generator = writer->generator;
    if (kind == ANSWER_SELF)
        return read_counter(generator, writer->self, UNKNOWN_TYPE);
    if (kind == ANSWER_IDIOM)
        return add_idiom(generator, IDIOM_ANSWER, (Variable[]){arguments, writer->storage, value});
    if (kind != ANSWER_FORWARD)
        return value;
    buffer_set_text(&generator->text, name);
    return add_idiom(generator, IDIOM_FORWARD,
                     (Variable[]){arguments, value, add_literal(generator, OP_STRING)});
}

static Variable read_argument(Generator *generator, Variable arguments, int index)
{
    Variable operands[] = {arguments, make_small_integer(generator, index)};
    return builder_add(&generator->builder, OP_INDEX, NO_TEXT, operands, 2);
}

static Variable play_role(Writer *writer, Role role, Variable table, Variable arguments)
{
    Generator *generator = writer->generator;
    if (role != ROLE_TABLE)
        return add_idiom(generator, role == ROLE_WRITER ? IDIOM_WRITER : IDIOM_READER,
                         (Variable[]){arguments, writer->storage});
    Variable operands[] = {table, read_argument(generator, arguments, 0)};
    return builder_add(&generator->builder, OP_INDEX, NO_TEXT, operands, 2);
}

static Variable make_path(Writer *writer)
{
    Generator *generator = writer->generator;
    buffer_set_text(&generator->text, program_text(generator->builder.program, writer->path));
    if (rng_chance(generator->rng, 0.8))
        buffer_add_string(&generator->text, MOCK_PATH);
    return add_literal(generator, OP_STRING);
}

/* What the call registered under a name, any call that takes a name may look up. */
static bool add_call_with_path(Writer *writer)
{
    Generator *generator = writer->generator;
    const Use *uses = generator_type(generator, writer->path)->consumers;
    for (int i = 0; uses && i < FOLLOW_UP_ATTEMPTS; i++) {
        Use use = rng_pick(generator->rng, uses);
        bool is_global =
            use.attribute->opcode == OP_FUNCTION || strchr(use.attribute->key.owner, '#');
        if (use.position == 0 && is_global && is_worth_trying(use.attribute))
            return add_call_using(generator, use, make_path(writer), MUST_SUCCEED) != NO_VARIABLE;
    }
    return false;
}

static void add_follow_up(Writer *writer)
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

static void disturb(Writer *writer, Variable value, TypeId type)
{
    Generator *generator = writer->generator;
    const Disturbance *disturbance =
        pick_disturbance(victim_of(writer->planner, type), generator->rng);
    if (disturbance)
        add_disturbance(generator, disturbance, value);
}

static Variable read_lent(Writer *writer, Variable arguments)
{
    Generator *generator = writer->generator;
    Variable lent = read_argument(generator, arguments, writer->fault->lent);
    return builder_typed(&generator->builder, lent, writer->fault->lent_type);
}

static void add_fault(Writer *writer, Variable arguments, Variable answer)
{
    Generator *generator = writer->generator;
    const Fault *fault = writer->fault;
    PendingCall *call = &writer->call;
    Variable other = call->operands[rng_below(generator->rng, call->count)];
    bool is_number = rng_chance(generator->rng, 0.5);
    generator->wants_small_values = false;
    if (fault->kind == FAULT_ANSWER)
        rebind(generator, answer,
               make_value(generator,
                          is_number ? literal_type(generator, OP_INTEGER)
                                    : pick_any_type(generator, NULL),
                          NULL));
    else if (fault->kind == FAULT_RAISE)
        add_idiom(generator, IDIOM_RAISE, NULL);
    else if (fault->kind == FAULT_OPERAND &&
             instruction_is(generator->builder.program, other, HAS_VALUE))
        disturb(writer, other, generator_type_of(generator, other));
    generator->wants_small_values = true;
    if (fault->kind == FAULT_ANSWER || fault->kind == FAULT_RAISE || fault->kind == FAULT_OPERAND)
        return;
    add_idiom(generator, IDIOM_GUARD, NULL);
    if (fault->kind == FAULT_KEEP || fault->kind == FAULT_LOOK)
        set_counter(generator, writer->kept, read_lent(writer, arguments));
    if (fault->kind == FAULT_LENT)
        disturb(writer, read_lent(writer, arguments), fault->lent_type);
    if (fault->kind == FAULT_REENTER) {
        /* The call's result is not there yet when the method is written. */
        TypeId type = writer->mock->signature ? writer->mock->signature->result : UNKNOWN_TYPE;
        writer->result = read_counter(generator, writer->kept, type);
        add_follow_up(writer);
        writer->result = NO_VARIABLE;
    }
    close_body(generator, NO_VARIABLE);
}

static Variable make_countdown(Generator *generator, int calls)
{
    Variable counter = add_idiom(generator, IDIOM_COUNTER, NULL);
    set_counter(generator, counter, make_small_integer(generator, calls));
    return counter;
}

/* A source that always has more would be read for ever, so an answer may come to an end. */
static Variable add_method(Writer *writer, size_t index)
{
    Generator *generator = writer->generator;
    const MockMethod *method = &writer->mock->methods[index];
    bool is_faulty = writer->fault && writer->fault->method == index;
    Variable fuse = is_faulty ? make_countdown(generator, writer->fault->call) : NO_VARIABLE;
    Variable value = NO_VARIABLE;
    reseed(writer, method->seed);
    bool is_free = method->role == ROLE_FREE;
    AnswerKind kind = is_free ? prepare_answer(writer, method->name, &value) : ANSWER_USUAL;
    value = method->role == ROLE_TABLE ? make_table(writer) : value;
    Variable ending = is_free && kind != ANSWER_FORWARD && rng_chance(generator->rng, ENDING_RATE)
                          ? make_countdown(generator, rng_between(generator->rng, 2, ENDS_AT_MAX))
                          : NO_VARIABLE;
    Variable closure = add_idiom(generator, IDIOM_METHOD, NULL), arguments = closure + 1;
    if (!writer->fault) {
        add_idiom(generator, IDIOM_COUNTDOWN, &writer->calls);
        close_body(generator, NO_VARIABLE);
    }
    Variable answer = is_free ? add_answer(writer, kind, value, method->name, arguments)
                              : play_role(writer, method->role, value, arguments);
    if (ending != NO_VARIABLE || is_faulty) {
        value = answer;
        answer = add_constant(generator, OP_NIL, "");
        builder_typed(&generator->builder, answer, UNKNOWN_TYPE);
        rebind(generator, answer, value);
    }
    if (ending != NO_VARIABLE) {
        add_idiom(generator, IDIOM_COUNTDOWN, &ending);
        if (rng_chance(generator->rng, 0.3))
            add_idiom(generator, IDIOM_RAISE, NULL);
        else
            rebind(generator, answer, make_empty(generator));
        close_body(generator, NO_VARIABLE);
    }
    if (is_faulty) {
        generator->rng = writer->chance;
        add_idiom(generator, IDIOM_COUNTDOWN, &fuse);
        add_fault(writer, arguments, answer);
        close_body(generator, NO_VARIABLE);
    }
    close_body(generator, answer);
    return closure;
}

static Variable make_heir(Writer *writer, const Variable *closures)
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

static Variable make_object(Writer *writer)
{
    Generator *generator = writer->generator;
    const Mock *mock = writer->mock;
    Variable closures[MOCK_METHODS_MAX] = {0};
    for (size_t i = 0; i < mock->method_count; i++)
        closures[i] = add_method(writer, i);
    if (mock->base)
        return make_heir(writer, closures);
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

/* Further arguments are mostly left out, since a guess at them would only make the call fail. */
static bool guess_call(Generator *generator, Use use, PendingCall *call)
{
    const Attribute *attribute = use.attribute;
    size_t needed = attribute->has_receiver + (size_t)MAX(use.position + 1, attribute->min_arity);
    if (!call_prepare(generator, use.attribute, MAY_EXPLORE, call))
        return false;
    if (opcode_is(attribute->opcode, HAS_ARGUMENTS) && rng_chance(generator->rng, SHORTEST_RATE))
        call->count = MIN(call->count, needed);
    while (call->count < needed)
        call->operands[call->count++] = make_any_literal(generator);
    return true;
}

static bool write_operands(Writer *writer)
{
    Generator *generator = writer->generator;
    const Mock *mock = writer->mock;
    PendingCall *call = &writer->call;
    reseed(writer, mock->seed);
    if (!mock->signature && !guess_call(generator, (Use){mock->attribute, mock->position}, call))
        return false;
    if (mock->signature && mock->attribute->has_receiver)
        call->operands[call->count++] = make_value(generator, mock->signature->receiver, NULL);
    for (size_t i = 0; mock->signature && i < mock->signature->count; i++) {
        const Argument *argument = &mock->signature->arguments[i];
        Variable value = argument->passing >= PASS_BLOCK
                             ? make_closure(generator, NO_VARIABLE)
                             : make_value(generator, argument->type,
                                          &mock->attribute->constraints.parameters[i]);
        call->operands[call->count++] = pass_as(generator, argument, value);
    }
    size_t mocked = (size_t)mock->position + mock->attribute->has_receiver;
    for (size_t i = mock->attribute->has_receiver; i < call->count; i++) {
        if (i == mocked ||
            program_opcode(generator->builder.program, call->operands[i]) != OP_STRING)
            continue;
        if (rng_chance(generator->rng, PATH_RATE))
            call->operands[i] = add_constant(generator, OP_STRING, MOCK_PATH);
        writer->path = call->operands[i];
    }
    return mocked < call->count;
}

static bool write_program(Writer *writer)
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
    Variable *counters[] = {&writer->calls, &writer->self, &writer->kept};
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        *counters[i] = add_idiom(generator, IDIOM_COUNTER, NULL);
    writer->storage = add_idiom(
        generator, has_idiom(generator, IDIOM_STORAGE) ? IDIOM_STORAGE : IDIOM_COUNTER, NULL);
    Variable object = make_object(writer);
    if (object == NO_VARIABLE)
        return false;
    set_counter(generator, writer->self, object);
    if (mock->follow_up_count > 0 && !writer->fault)
        set_counter(generator, writer->calls, make_small_integer(generator, UNCOUNTED_CALLS));
    writer->object = object;
    if (passing == OP_KEYWORD) {
        AUTO_FREE char *name = text_copy(program_text(program, *operand));
        object = builder_add(&generator->builder, OP_KEYWORD, text_of(name), &object, 1);
    }
    *operand = object;
    reseed(writer, mock->seed);
    writer->call.signature = NULL;
    Variable result = call_finish(generator, &writer->call);
    if (mock->signature && opcode_is(mock->attribute->opcode, HAS_VALUE))
        writer->result = builder_typed(&generator->builder, result, mock->signature->result);
    if (writer->fault && writer->fault->kind == FAULT_REENTER && writer->result != NO_VARIABLE)
        set_counter(generator, writer->kept, result);
    return true;
}

/* Its result is what the calls after it are made on. */
static void hand_over(Writer *writer, Use taker)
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

/* After a fault, the later calls meet whatever state the failed one has left. */
static void write_follow_ups(Writer *writer)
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

Variable mock_write(Planner *planner, const Mock *mock, const Fault *fault)
{
    Generator *generator = planner_start(planner);
    Writer writer = {planner,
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
