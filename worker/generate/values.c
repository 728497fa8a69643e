/* NOLINTBEGIN(misc-no-recursion) */
#include "worker/generate/generate.h"

#include "worker/program/slice.h"

enum { FEW_ELEMENTS = 4, LONGER_SIZE = 32, ELEMENTS_MAX = 66, TYPE_ATTEMPTS = 4 };

static const double REUSE_RATE = 0.3;
static const double FILLED_RATE = 0.85;
static const double PRODUCER_RATE = 0.2;
static const double LITERAL_TYPE_PRODUCER_RATE = 0.08;
static const double LITERAL_RATE = 0.8;
static const double HISTORY_RATE = 0.6;
static const double LONG_RATE = 0.25;
static const double ANY_KEY_RATE = 0.25;
static const double MIXED_RATE = 0.3;
static const double LITERAL_TYPE_RATE = 0.65;
static const double VISIBLE_TYPE_RATE = 0.35;

/* How often each is tried where any value will do. */
static const struct {
    Opcode opcode;
    uint8_t weight;
} literals[] = {
    {OP_INTEGER, 24}, {OP_BIG_INTEGER, 3}, {OP_FLOAT, 6},   {OP_STRING, 20},
    {OP_BYTES, 8},    {OP_SYMBOL, 8},      {OP_BOOLEAN, 4}, {OP_NIL, 4},
    {OP_ARRAY, 12},   {OP_MAP, 5},         {OP_RANGE, 4},   {OP_CLOSURE, 3},
};

static bool writes_type(const Model *model, Opcode opcode, TypeId type)
{
    return model->literal_types[opcode] == type ||
           (opcode == OP_BOOLEAN && model->false_type == type);
}

/* A literal of the type, or any literal for UNKNOWN_TYPE. OPCODE_COUNT if there is none. */
static Opcode pick_literal_opcode(const Generator *generator, TypeId type)
{
    Opcode candidates[COUNT_OF(literals)];
    double totals[COUNT_OF(literals)];
    double total = 0;
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(literals); i++) {
        Opcode opcode = literals[i].opcode;
        if (literal_type(generator, opcode) == UNKNOWN_TYPE ||
            (type != UNKNOWN_TYPE && !writes_type(generator->model, opcode, type)))
            continue;
        candidates[count] = opcode;
        totals[count++] = total += literals[i].weight;
    }
    return count > 0 ? candidates[rng_weighted(generator->rng, totals, count)] : OPCODE_COUNT;
}

Variable pick_visible(Generator *generator, TypeId type)
{
    Variable picked = NO_VARIABLE;
    size_t count = 0;
    array_each (variable, generator->builder.visible)
        if (generator_type_of(generator, *variable) == type &&
            rng_below(generator->rng, ++count) == 0)
            picked = *variable;
    return picked;
}

Variable pick_any_visible(Generator *generator)
{
    const Variable *visible = generator->builder.visible;
    return arrlen(visible) > 0 ? rng_pick(generator->rng, visible) : NO_VARIABLE;
}

bool can_make(const Generator *generator, TypeId type)
{
    return type != UNKNOWN_TYPE && (corpus_has_splice_source(generator->corpus, type) ||
                                    pick_literal_opcode(generator, type) != OPCODE_COUNT);
}

static TypeId pick_literal_type(Generator *generator)
{
    Opcode opcode = pick_literal_opcode(generator, UNKNOWN_TYPE);
    bool is_false = opcode == OP_BOOLEAN && rng_chance(generator->rng, 0.5);
    return is_false ? generator->model->false_type : literal_type(generator, opcode);
}

static TypeId pick_type_once(Generator *generator)
{
    if (rng_chance(generator->rng, LITERAL_TYPE_RATE))
        return pick_literal_type(generator);
    Variable visible = pick_any_visible(generator);
    if (visible != NO_VARIABLE && rng_chance(generator->rng, VISIBLE_TYPE_RATE))
        return generator_type_of(generator, visible);
    return corpus_pick_type(generator->corpus, generator->rng);
}

TypeId pick_any_type(Generator *generator, const Parameter *parameter)
{
    TypeId type = pick_type_once(generator);
    for (int i = 1; i < TYPE_ATTEMPTS && parameter && parameter_refuses(parameter, type); i++)
        type = pick_type_once(generator);
    return type;
}

/* Some languages refuse a symbol that is not valid text. */
static void keep_printable(Buffer *text)
{
    for (size_t i = 0; i < text->size; i++)
        if (text->data[i] < ' ' || text->data[i] > '~')
            text->data[i] = '_';
}

void write_literal(Generator *generator, Opcode opcode, const Parameter *parameter)
{
    Buffer *text = &generator->text;
    buffer_clear(text);
    if (opcode == OP_INTEGER)
        write_integer_for(generator, parameter);
    else if (opcode == OP_BIG_INTEGER)
        write_big_integer(text, generator->rng);
    else if (opcode == OP_FLOAT)
        write_float(text, generator->wants_small_values, generator->rng);
    else if (opcode == OP_STRING || opcode == OP_BYTES)
        write_string(generator, parameter);
    else if (opcode == OP_SYMBOL)
        write_name(generator, parameter);
    else if (opcode == OP_BOOLEAN)
        buffer_add_string(text, rng_chance(generator->rng, 0.5) ? "true" : "false");
}

Variable add_literal(Generator *generator, Opcode opcode)
{
    if (opcode == OP_SYMBOL)
        keep_printable(&generator->text);
    Text text = text_of_buffer(&generator->text);
    return builder_typed(&generator->builder,
                         builder_add(&generator->builder, opcode, text, NULL, 0),
                         model_literal_type(generator->model, opcode, text));
}

Variable add_constant(Generator *generator, Opcode opcode, const char *text)
{
    buffer_set_text(&generator->text, text_of(text));
    return add_literal(generator, opcode);
}

Variable make_small_integer(Generator *generator, int value)
{
    buffer_clear(&generator->text);
    write_small_integer(&generator->text, value);
    return add_literal(generator, OP_INTEGER);
}

Variable add_collection(Generator *generator, Opcode opcode, const Variable *operands, size_t count)
{
    Variable added = builder_add(&generator->builder, opcode, NO_TEXT, operands, count);
    return builder_typed(&generator->builder, added, literal_type(generator, opcode));
}

static size_t pick_length(Generator *generator, size_t longest)
{
    if (generator->nesting > 1 || !rng_chance(generator->rng, LONG_RATE))
        return rng_below(generator->rng, FEW_ELEMENTS + 1);
    size_t length;
    do
        length = pick_size(generator->rng);
    while (length > longest);
    return length;
}

/* Some languages take little else than a string or an integer as a key. */
static TypeId pick_element_type(Generator *generator, bool is_key)
{
    if (!is_key || rng_chance(generator->rng, ANY_KEY_RATE))
        return pick_any_type(generator, NULL);
    bool is_symbol = generator_has(generator, OP_SYMBOL) && rng_chance(generator->rng, 0.5);
    Opcode word = is_symbol ? OP_SYMBOL : OP_STRING;
    return literal_type(generator, rng_chance(generator->rng, 0.5) ? word : OP_INTEGER);
}

/* The first few elements mostly share a type. The rest repeat them, or count upward. */
static void make_elements(Generator *generator, Variable *elements, size_t count, size_t stride)
{
    Rng *rng = generator->rng;
    bool is_mixed = rng_chance(rng, MIXED_RATE);
    bool counts = count > FEW_ELEMENTS && (stride > 1 || rng_chance(rng, 0.5));
    TypeId type = is_mixed || counts ? literal_type(generator, OP_INTEGER)
                                     : pick_element_type(generator, stride > 1);
    for (size_t i = 0; i < count; i++) {
        if (i < FEW_ELEMENTS)
            elements[i * stride] = make_value(
                generator, is_mixed ? pick_element_type(generator, stride > 1) : type, NULL);
        else if (counts)
            elements[i * stride] = make_small_integer(generator, (int)i);
        else
            elements[i * stride] = elements[rng_below(rng, FEW_ELEMENTS) * stride];
    }
}

static Variable make_array(Generator *generator)
{
    Variable elements[ELEMENTS_MAX];
    size_t count = pick_length(generator, ELEMENTS_MAX);
    make_elements(generator, elements, count, 1);
    return add_collection(generator, OP_ARRAY, elements, count);
}

static Variable make_map(Generator *generator)
{
    Variable operands[ELEMENTS_MAX];
    size_t count = pick_length(generator, ELEMENTS_MAX / 2);
    make_elements(generator, operands, count, 2);
    for (size_t i = 0; i < count; i++)
        operands[2 * i + 1] = i < FEW_ELEMENTS
                                  ? make_value(generator, pick_any_type(generator, NULL), NULL)
                                  : operands[1];
    return add_collection(generator, OP_MAP, operands, 2 * count);
}

static Variable make_range(Generator *generator)
{
    TypeId type = literal_type(generator, OP_INTEGER);
    Variable ends[] = {make_value(generator, type, NULL), make_value(generator, type, NULL)};
    return add_collection(generator, OP_RANGE, ends, COUNT_OF(ends));
}

static Variable make_literal(Generator *generator, Opcode opcode, const Parameter *parameter)
{
    if (opcode_is(opcode, IS_LITERAL)) {
        write_literal(generator, opcode, parameter);
        return add_literal(generator, opcode);
    }
    if (opcode == OP_CLOSURE)
        return make_closure(generator, NO_VARIABLE);
    bool is_at_depth_limit = generator_is_at_depth_limit(generator);
    if (is_at_depth_limit && opcode != OP_RANGE)
        return add_collection(generator, opcode, NULL, 0);
    generator->nesting++;
    Variable made = opcode == OP_ARRAY ? make_array(generator)
                    : opcode == OP_MAP ? make_map(generator)
                                       : make_range(generator);
    generator->nesting--;
    return made;
}

Variable add_glued(Generator *generator, Glue glue, Variable string, Variable other)
{
    Variable made =
        builder_add(&generator->builder, OP_EXPRESSION,
                    generator->model->language->syntax.glue[glue], (Variable[]){string, other}, 2);
    return builder_typed(&generator->builder, made, generator_type_of(generator, string));
}

Variable make_longer(Generator *generator, Variable value)
{
    const Program *program = generator->builder.program;
    Opcode opcode = program_opcode(program, value);
    size_t count = program_operand_count(program, value);
    if (opcode == OP_STRING || opcode == OP_BYTES) {
        buffer_set_text(&generator->text, program_text(program, value));
        for (size_t left = LONGER_SIZE + pick_size(generator->rng); left > 0; left--)
            buffer_add_byte(&generator->text, ' ');
        return add_literal(generator, opcode);
    }
    if (opcode != OP_ARRAY || count == 0 || count >= LONGER_SIZE)
        return value;
    Variable elements[LONGER_SIZE];
    for (size_t i = 0; i < LONGER_SIZE; i++)
        elements[i] = program_operand(program, value, i % count);
    return add_collection(generator, OP_ARRAY, elements, LONGER_SIZE);
}

Variable make_any_literal(Generator *generator)
{
    return make_literal(generator, pick_literal_opcode(generator, UNKNOWN_TYPE), NULL);
}

static Variable splice(Generator *generator, const SpliceSource *source)
{
    Selection selection;
    Renaming renaming;
    const Program *program = &source->entry->program;
    slice_backward(program, source->variable, rng_chance(generator->rng, HISTORY_RATE), selection);
    slice_copy(&generator->builder, program, selection, renaming);
    return renaming[source->variable];
}

static Variable make_boolean(Generator *generator, TypeId type)
{
    const Model *model = generator->model;
    bool is_either = model->false_type == model->literal_types[OP_BOOLEAN];
    bool is_false = is_either ? rng_chance(generator->rng, 0.5) : type == model->false_type;
    return add_constant(generator, OP_BOOLEAN, is_false ? "false" : "true");
}

Variable make_value(Generator *generator, TypeId type, const Parameter *parameter)
{
    Rng *rng = generator->rng;
    Variable visible = pick_visible(generator, type);
    if (visible != NO_VARIABLE && rng_chance(rng, REUSE_RATE))
        return visible;
    Opcode opcode = pick_literal_opcode(generator, type);
    const SpliceSource *source = corpus_pick_splice_source(generator->corpus, type, rng);
    if (opcode == OP_BOOLEAN)
        return make_boolean(generator, type);
    if (opcode == OPCODE_COUNT && generator->filling != FILLING_NONE &&
        !generator_is_at_depth_limit(generator) && rng_chance(rng, FILLED_RATE)) {
        Variable made = add_filled_value(generator, type);
        if (made != NO_VARIABLE)
            return made;
    }
    if (opcode != OP_NIL && !generator_is_at_depth_limit(generator) &&
        rng_chance(rng, opcode == OPCODE_COUNT ? PRODUCER_RATE : LITERAL_TYPE_PRODUCER_RATE)) {
        Variable made = add_producer_of(generator, type);
        if (made != NO_VARIABLE)
            return made;
    }
    if (opcode != OPCODE_COUNT &&
        (!source || opcode == OP_NIL || generator_is_at_depth_limit(generator) ||
         rng_chance(rng, LITERAL_RATE)))
        return make_literal(generator, opcode, parameter);
    if (source && program_length(generator->builder.program) < INSTRUCTIONS_MAX)
        return splice(generator, source);
    return visible != NO_VARIABLE ? visible : make_any_literal(generator);
}
/* NOLINTEND(misc-no-recursion) */
