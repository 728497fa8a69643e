/* A mock's methods: how each answers, and how one misbehaves. */
#include "worker/stage/protocol/writer.h"

enum { ENDS_AT_MAX = 4 };

static const double ENDING_RATE = 0.4;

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

static Variable make_table(MockWriter *writer)
{
    Variable answers[MOCK_TABLE_LENGTH];
    for (size_t i = 0; i < MOCK_TABLE_LENGTH; i++)
        answers[i] = make_usual(writer->generator, writer->mock->table[i]);
    return add_collection(writer->generator, OP_ARRAY, answers, MOCK_TABLE_LENGTH);
}

/* A real value that has a method of the name, and so keeps the state that goes with it. */
static Variable make_backing(MockWriter *writer, Text name)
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
static AnswerKind prepare_answer(MockWriter *writer, Text name, Variable *value)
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

static Variable add_answer(MockWriter *writer, AnswerKind kind, Variable value, Text name,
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

static Variable play_role(MockWriter *writer, Role role, Variable table, Variable arguments)
{
    Generator *generator = writer->generator;
    if (role != ROLE_TABLE)
        return add_idiom(generator, role == ROLE_WRITER ? IDIOM_WRITER : IDIOM_READER,
                         (Variable[]){arguments, writer->storage});
    Variable operands[] = {table, read_argument(generator, arguments, 0)};
    return builder_add(&generator->builder, OP_INDEX, NO_TEXT, operands, 2);
}

void disturb(MockWriter *writer, Variable value, TypeId type)
{
    Generator *generator = writer->generator;
    const Disturbance *disturbance =
        pick_disturbance(victim_of(writer->planner, type), generator->rng);
    if (disturbance)
        add_disturbance(generator, disturbance, value);
}

static Variable read_lent(MockWriter *writer, Variable arguments)
{
    Generator *generator = writer->generator;
    Variable lent = read_argument(generator, arguments, writer->fault->lent);
    return builder_typed(&generator->builder, lent, writer->fault->lent_type);
}

static void add_fault(MockWriter *writer, const Fault *fault, Variable arguments, Variable answer)
{
    Generator *generator = writer->generator;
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
    if (fault->kind == FAULT_COPY)
        set_counter(generator, writer->kept,
                    builder_add(&generator->builder, OP_DUP, NO_TEXT,
                                (Variable[]){read_lent(writer, arguments)}, 1));
    if (fault->kind == FAULT_LENT)
        disturb(writer, read_lent(writer, arguments), fault->lent_type);
    if (fault->kind == FAULT_REENTER) {
        /* The call's result is not there yet when the method is written. */
        TypeId type = writer->mock->types.result;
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

/* It draws nothing from the seed, so that a program with a fault has the same answers. */
static void count_call(MockWriter *writer, int method)
{
    Generator *generator = writer->generator;
    add_this_idiom(generator, generator->model->language->idioms.of[IDIOM_COUNTDOWN],
                   &writer->calls);
    close_body(generator, NO_VARIABLE);
    Variable mark[] = {writer->calls, make_small_integer(generator, method + 1),
                       make_small_integer(generator, -(MOCK_FIRST_MARK + method))};
    builder_add(&generator->builder, OP_SET_INDEX, NO_TEXT, mark, COUNT_OF(mark));
}

/* A source that always has more would be read for ever, so an answer may come to an end. */
Variable add_mock_method(MockWriter *writer, size_t index)
{
    Generator *generator = writer->generator;
    const MockMethod *method = &writer->mock->methods[index];
    const Fault *fault = writer->fault;
    bool is_faulty = fault && fault->method == index;
    Variable fuse = is_faulty ? make_countdown(generator, fault->call) : NO_VARIABLE;
    Variable value = NO_VARIABLE;
    reseed(writer, method->seed);
    bool is_free = method->role == ROLE_FREE;
    AnswerKind kind = is_free ? prepare_answer(writer, method->name, &value) : ANSWER_USUAL;
    value = method->role == ROLE_TABLE ? make_table(writer) : value;
    Variable ending = is_free && kind != ANSWER_FORWARD && rng_chance(generator->rng, ENDING_RATE)
                          ? make_countdown(generator, rng_between(generator->rng, 2, ENDS_AT_MAX))
                          : NO_VARIABLE;
    Variable closure = add_idiom(generator, IDIOM_METHOD, NULL), arguments = closure + 1;
    if (!fault)
        count_call(writer, (int)index);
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
        add_fault(writer, fault, arguments, answer);
        close_body(generator, NO_VARIABLE);
    }
    close_body(generator, answer);
    return closure;
}
