/* Large values, whose storage is on the heap and is theirs alone. */
#include <ctype.h>

#include "common/hash.h"
#include "worker/stage/study.h"

enum {
    SPECIMEN_ATTEMPTS = 12,
    MEDIUM_STRING = 50,
    /* A larger number in a state is an address or a time, and no length. */
    LENGTH_MAX = 1 << 16,
};

static Opcode text_opcode(const Generator *generator, TypeId type)
{
    return type == literal_type(generator, OP_STRING) ? OP_STRING : OP_BYTES;
}

/* The padding comes last, so that a format or a pattern keeps its meaning. A literal would not do,
 * since it may share its storage with the program. */
static Variable pad_text(Generator *generator, Variable text, int size)
{
    TypeId type = generator_type_of(generator, text);
    const Text *glue = generator->model->language->syntax.glue;
    if (glue[GLUE_REPEAT].size == 0 || glue[GLUE_CONCATENATE].size == 0)
        return make_longer(generator, text);
    Variable padding = add_constant(generator, text_opcode(generator, type),
                                    rng_chance(generator->rng, 0.5) ? " " : "a");
    padding = add_glued(generator, GLUE_REPEAT, padding, make_small_integer(generator, size));
    return add_glued(generator, GLUE_CONCATENATE, text, padding);
}

/* An interpreter may copy an array's literal only when it is first written to. */
static Variable unshare(Generator *generator, Variable array, Variable element)
{
    Variable operands[] = {array, make_small_integer(generator, 1), element};
    builder_add(&generator->builder, OP_SET_INDEX, NO_TEXT, operands, COUNT_OF(operands));
    return array;
}

static Variable make_filled(Generator *generator, Opcode opcode)
{
    Variable operands[MAX(LARGE_ARRAY, 2 * LARGE_MAP)], few[3];
    bool has_strings = rng_chance(generator->rng, 0.3);
    for (size_t i = 0; i < COUNT_OF(few); i++)
        few[i] = has_strings ? add_constant(generator, OP_STRING, "abc")
                             : make_small_integer(generator, (int)(COUNT_OF(few) - i));
    size_t count = opcode == OP_MAP ? 2 * LARGE_MAP : LARGE_ARRAY;
    for (size_t i = 0; i < count; i++)
        operands[i] = opcode == OP_MAP && i % 2 == 0 ? make_small_integer(generator, (int)i / 2)
                                                     : few[i % COUNT_OF(few)];
    return unshare(generator, add_collection(generator, opcode, operands, count), few[1]);
}

Variable copy_specimen(Generator *generator, const Study *study)
{
    Renaming renaming;
    builder_copy_range(&generator->builder, &study->specimen, 0, program_length(&study->specimen),
                       renaming);
    return renaming[study->value];
}

Variable make_large(Planner *planner, TypeId type, const Parameter *parameter)
{
    Generator *generator = &planner->generator;
    const Study *study = &planner->victims->studies[type];
    if (type == literal_type(generator, OP_INTEGER))
        return make_small_integer(generator, LARGE_STRING);
    if (is_text_type(generator, type)) {
        buffer_clear(&generator->text);
        if (parameter && rng_chance(generator->rng, 0.8))
            write_literal(generator, OP_STRING, parameter);
        return pad_text(generator, add_literal(generator, text_opcode(generator, type)),
                        LARGE_STRING);
    }
    if (type == literal_type(generator, OP_ARRAY))
        return make_filled(generator, OP_ARRAY);
    if (type == literal_type(generator, OP_MAP))
        return make_filled(generator, OP_MAP);
    return study->size > 0 ? copy_specimen(generator, study)
                           : make_value(generator, type, parameter);
}

Variable enlarge(Planner *planner, Variable value)
{
    Generator *generator = &planner->generator;
    const Program *program = generator->builder.program;
    TypeId type = generator_type_of(generator, value);
    const Disturbance *grower = victim_grower(victim_of(planner, type));
    if (is_text_type(generator, type))
        return pad_text(generator, value, LARGE_STRING);
    if (program_opcode(program, value) == OP_ARRAY && program_operand_count(program, value) > 0) {
        Variable element = program_operand(program, value, 0);
        return unshare(generator, make_longer(generator, value), element);
    }
    if (grower)
        add_disturbance(generator, grower, value);
    return value;
}

Variable pass_as(Generator *generator, const Argument *argument, Variable value)
{
    static const Opcode wrappers[] = {
        [PASS_SPLAT] = OP_SPLAT, [PASS_KEYWORD] = OP_KEYWORD, [PASS_BLOCK] = OP_BLOCK_ARGUMENT};
    if (argument->passing == PASS_PLAIN || argument->passing == PASS_HOOK)
        return value;
    return builder_add(&generator->builder, wrappers[argument->passing],
                       argument->passing == PASS_KEYWORD ? argument->name : NO_TEXT, &value, 1);
}

/* A state shows a size by its length, or by a number in it. */
Measure measure(Planner *planner, Variable value)
{
    const Run *run = planner_try(planner, QUERY_STATE, value, 0);
    if (run->outcome != OUTCOME_RETURNED || run->query_result.size == 0)
        return (Measure){0};
    Measure result = {0};
    for (const char *next = buffer_string(&run->query_result); *next;) {
        char *end = (char *)next + 1;
        unsigned long long number = isdigit((unsigned char)*next) ? strtoull(next, &end, 0) : 0;
        if (number < LENGTH_MAX) {
            result.size += 1 + (double)number;
            result.hash = result.hash * 31 + hash_bytes(next, (size_t)(end - next));
        }
        next = end;
    }
    return result;
}

static Variable make_dosed(Planner *planner, const Argument *argument, Dose dose, bool is_first,
                           Variable turn)
{
    Generator *generator = &planner->generator;
    TypeId type = argument->type;
    if (argument->passing == PASS_BLOCK) {
        Variable closure = open_usual_closure(generator);
        close_body(generator, add_constant(generator, OP_BOOLEAN, dose % 2 ? "false" : "true"));
        return closure;
    }
    /* A specimen with hooks among its elements would fail in many calls. */
    if (argument->passing == PASS_HOOK)
        return turn != NO_VARIABLE ? turn : make_small_integer(generator, 1);
    if (dose == DOSE_COUNTING && argument->passing == PASS_PLAIN)
        return turn;
    if (dose == DOSE_FLOOD)
        return make_large(planner, type, NULL);
    if (type == literal_type(generator, OP_INTEGER))
        return make_small_integer(generator, dose == DOSE_SPAN && !is_first ? LARGE_STRING : 0);
    if (is_text_type(generator, type)) {
        buffer_clear(&generator->text);
        while (generator->text.size < (dose == DOSE_SPAN ? MEDIUM_STRING : 1))
            buffer_add_byte(&generator->text, 'a');
        return add_literal(generator, text_opcode(generator, type));
    }
    if (type == literal_type(generator, OP_ARRAY))
        return add_collection(generator, OP_ARRAY, NULL, 0);
    return make_value(generator, type, NULL);
}

Variable add_dosed_call(Planner *planner, Attribute *attribute, const Signature *signature,
                        Variable subject, Dose dose, Variable turn)
{
    Generator *generator = &planner->generator;
    PendingCall call = {attribute};
    size_t first = 0;
    if (subject != NO_VARIABLE) {
        call.operands[call.count++] = subject;
        first = !attribute->has_receiver;
    } else if (attribute->has_receiver) {
        call.operands[call.count++] = make_large(planner, signature->receiver, NULL);
    }
    for (size_t i = first; i < signature->count; i++) {
        const Argument *argument = &signature->arguments[i];
        Variable value = make_dosed(planner, argument, dose, i == first, turn);
        call.operands[call.count++] = pass_as(generator, argument, value);
    }
    return call_finish(generator, &call);
}

bool offer_specimen(Planner *planner, TypeId type, Variable value)
{
    Study *study = &planner->victims->studies[type];
    if (program_length(&planner->mutant.program) > INSTRUCTIONS_MAX / 8 ||
        program_is_seeded(&planner->mutant.program))
        return false;
    const Run *run = planner_try(planner, QUERY_TYPES, value, RUN_NO_EDGES);
    Text answer = text_of_buffer(&run->query_result);
    if (run->outcome != OUTCOME_RETURNED ||
        !text_equals(text_split(&answer, '\n'), text_of(planner->state->model->types[type].name)))
        return false;
    double size = measure(planner, value).size;
    if (size <= 2 * study->size)
        return false;
    builder_typed(&planner->generator.builder, value, type);
    program_copy(&study->specimen, &planner->mutant.program);
    study->value = value;
    study->size = size;
    return true;
}

bool find_specimen(Planner *planner, TypeId type)
{
    Model *model = planner->state->model;
    const Producer *producers = model->types[type].producers;
    bool is_literal = is_literal_type(model, type), has_grown = false;
    planner->victims->studies[type].producers = arrlenu(producers);
    for (int i = 0; i < (is_literal ? 1 : SPECIMEN_ATTEMPTS); i++) {
        Generator *generator = planner_start(planner);
        Attribute *producer = producers ? rng_pick(generator->rng, producers).attribute : NULL;
        /* A constructor is the likeliest to take a size or the contents. */
        array_each (other, producers)
            if (i % 2 && other->attribute->opcode == OP_CONSTRUCTOR &&
                other->signature->receiver != type)
                producer = other->attribute;
        const Signature *signature = producer && is_worth_trying(producer)
                                         ? rng_pick(generator->rng, producer->signatures.all)
                                         : NULL;
        Variable value =
            is_literal ? make_large(planner, type, NULL)
            : i > 0 && signature && signature->result == type &&
                    !opcode_is(producer->opcode, OPENS_BODY)
                ? add_dosed_call(planner, producer, signature, NO_VARIABLE, DOSE_FLOOD, NO_VARIABLE)
                : make_value(generator, type, NULL);
        has_grown |= offer_specimen(planner, type, value);
    }
    return has_grown;
}
