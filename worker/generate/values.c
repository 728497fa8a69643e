/* Collections hold values, and closures hold calls, to a depth that author_is_cramped() bounds. */
/* NOLINTBEGIN(misc-no-recursion) */
#include "worker/generate/values.h"

#include "worker/generate/blocks.h"
#include "worker/generate/calls.h"
#include "worker/generate/numbers.h"
#include "worker/generate/strings.h"
#include "worker/model/hints.h"
#include "worker/program/slice.h"

enum { FEW_ELEMENTS = 4, LONGER_SIZE = 32, ELEMENTS_MAX = 66, TYPE_ATTEMPTS = 4 };

static const double REUSE_RATE = 0.3;
static const double MAKER_RATE = 0.2;
static const double LITERAL_TYPE_MAKER_RATE = 0.08;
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

static bool writes_type(const Knowledge *known, Opcode opcode, TypeId type)
{
    return known->literal_types[opcode] == type ||
           (opcode == OP_BOOLEAN && known->false_type == type);
}

/* Of the type, or of any if that is unknown. OPCODE_COUNT if there is none. */
static Opcode pick_literal_opcode(const Author *author, TypeId type)
{
    Opcode candidates[COUNT_OF(literals)];
    double totals[COUNT_OF(literals)];
    double total = 0;
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(literals); i++) {
        Opcode opcode = literals[i].opcode;
        if (author->known->literal_types[opcode] == UNKNOWN_TYPE ||
            (type != UNKNOWN_TYPE && !writes_type(author->known, opcode, type)))
            continue;
        candidates[count] = opcode;
        totals[count++] = total += literals[i].weight;
    }
    return count > 0 ? candidates[rng_weighted(author->rng, totals, count)] : OPCODE_COUNT;
}

Variable pick_visible(Author *author, TypeId type)
{
    Variable picked = NO_VARIABLE;
    size_t count = 0;
    array_each (variable, author->builder.visible)
        if (author_type_of(author, *variable) == type && rng_below(author->rng, ++count) == 0)
            picked = *variable;
    return picked;
}

Variable pick_any_visible(Author *author)
{
    const Variable *visible = author->builder.visible;
    return visible && arrlen(visible) > 0 ? visible[rng_below(author->rng, arrlenu(visible))]
                                          : NO_VARIABLE;
}

bool can_make(const Author *author, TypeId type)
{
    return type != UNKNOWN_TYPE && (corpus_has_donor(author->corpus, type) ||
                                    pick_literal_opcode(author, type) != OPCODE_COUNT);
}

static TypeId pick_literal_type(Author *author)
{
    Opcode opcode = pick_literal_opcode(author, UNKNOWN_TYPE);
    bool is_false = opcode == OP_BOOLEAN && rng_chance(author->rng, 0.5);
    return is_false ? author->known->false_type : author->known->literal_types[opcode];
}

static TypeId pick_type_once(Author *author)
{
    if (rng_chance(author->rng, LITERAL_TYPE_RATE))
        return pick_literal_type(author);
    Variable visible = pick_any_visible(author);
    if (visible != NO_VARIABLE && rng_chance(author->rng, VISIBLE_TYPE_RATE))
        return author_type_of(author, visible);
    return corpus_pick_type(author->corpus, author->rng);
}

TypeId pick_any_type(Author *author, const Parameter *parameter)
{
    TypeId type = pick_type_once(author);
    for (int i = 1; i < TYPE_ATTEMPTS && parameter && parameter_refuses(parameter, type); i++)
        type = pick_type_once(author);
    return type;
}

/* Some languages refuse a symbol that is not valid text. */
static void keep_printable(Buffer *text)
{
    for (size_t i = 0; i < text->size; i++)
        if (text->data[i] < ' ' || text->data[i] > '~')
            text->data[i] = '_';
}

void write_literal(Author *author, Opcode opcode, const Parameter *parameter)
{
    Buffer *text = &author->text;
    buffer_clear(text);
    if (opcode == OP_INTEGER)
        write_integer(text, author->is_modest, author->rng);
    else if (opcode == OP_BIG_INTEGER)
        write_big_integer(text, author->rng);
    else if (opcode == OP_FLOAT)
        write_float(text, author->is_modest, author->rng);
    else if (opcode == OP_STRING || opcode == OP_BYTES)
        write_string(author, parameter);
    else if (opcode == OP_SYMBOL)
        write_name(author, parameter);
    else if (opcode == OP_BOOLEAN)
        buffer_add_string(text, rng_chance(author->rng, 0.5) ? "true" : "false");
}

Variable add_literal(Author *author, Opcode opcode)
{
    if (opcode == OP_SYMBOL)
        keep_printable(&author->text);
    Text text = text_of_buffer(&author->text);
    return builder_typed(&author->builder, builder_add(&author->builder, opcode, text, NULL, 0),
                         knowledge_literal_type(author->known, opcode, text));
}

Variable make_small_integer(Author *author, int value)
{
    buffer_clear(&author->text);
    write_small_integer(&author->text, value);
    return add_literal(author, OP_INTEGER);
}

Variable add_collection(Author *author, Opcode opcode, const Variable *operands, size_t count)
{
    Variable added = builder_add(&author->builder, opcode, NO_TEXT, operands, count);
    return builder_typed(&author->builder, added, author->known->literal_types[opcode]);
}

static size_t pick_length(Author *author, size_t longest)
{
    if (author->nesting > 1 || !rng_chance(author->rng, LONG_RATE))
        return rng_below(author->rng, FEW_ELEMENTS + 1);
    size_t length;
    do
        length = pick_size(author->rng);
    while (length > longest);
    return length;
}

/* Some languages take little else than a string or an integer as a key. */
static TypeId pick_element_type(Author *author, bool is_key)
{
    if (!is_key || rng_chance(author->rng, ANY_KEY_RATE))
        return pick_any_type(author, NULL);
    bool is_symbol = author_has(author, OP_SYMBOL) && rng_chance(author->rng, 0.5);
    Opcode word = is_symbol ? OP_SYMBOL : OP_STRING;
    return author->known->literal_types[rng_chance(author->rng, 0.5) ? word : OP_INTEGER];
}

/* The first few are of one type, mostly, and the rest repeat them or count upward. */
static void make_elements(Author *author, Variable *elements, size_t count, size_t stride)
{
    Rng *rng = author->rng;
    bool is_mixed = rng_chance(rng, MIXED_RATE);
    bool counts = count > FEW_ELEMENTS && (stride > 1 || rng_chance(rng, 0.5));
    TypeId type = is_mixed || counts ? author->known->literal_types[OP_INTEGER]
                                     : pick_element_type(author, stride > 1);
    for (size_t i = 0; i < count; i++) {
        if (i < FEW_ELEMENTS)
            elements[i * stride] =
                make_value(author, is_mixed ? pick_element_type(author, stride > 1) : type, NULL);
        else if (counts)
            elements[i * stride] = make_small_integer(author, (int)i);
        else
            elements[i * stride] = elements[rng_below(rng, FEW_ELEMENTS) * stride];
    }
}

static Variable make_array(Author *author)
{
    Variable elements[ELEMENTS_MAX];
    size_t count = pick_length(author, ELEMENTS_MAX);
    make_elements(author, elements, count, 1);
    return add_collection(author, OP_ARRAY, elements, count);
}

static Variable make_map(Author *author)
{
    Variable operands[ELEMENTS_MAX];
    size_t count = pick_length(author, ELEMENTS_MAX / 2);
    make_elements(author, operands, count, 2);
    for (size_t i = 0; i < count; i++)
        operands[2 * i + 1] =
            i < FEW_ELEMENTS ? make_value(author, pick_any_type(author, NULL), NULL) : operands[1];
    return add_collection(author, OP_MAP, operands, 2 * count);
}

static Variable make_range(Author *author)
{
    TypeId type = author->known->literal_types[OP_INTEGER];
    Variable ends[] = {make_value(author, type, NULL), make_value(author, type, NULL)};
    return add_collection(author, OP_RANGE, ends, COUNT_OF(ends));
}

static Variable make_literal(Author *author, Opcode opcode, const Parameter *parameter)
{
    if (opcode_is(opcode, IS_LITERAL)) {
        write_literal(author, opcode, parameter);
        return add_literal(author, opcode);
    }
    if (opcode == OP_CLOSURE)
        return make_closure(author, NO_VARIABLE);
    bool is_cramped = author_is_cramped(author);
    if (is_cramped && opcode != OP_RANGE)
        return add_collection(author, opcode, NULL, 0);
    author->nesting++;
    Variable made = opcode == OP_ARRAY ? make_array(author)
                    : opcode == OP_MAP ? make_map(author)
                                       : make_range(author);
    author->nesting--;
    return made;
}

Variable make_longer(Author *author, Variable value)
{
    const Program *program = author->builder.program;
    Opcode opcode = program_opcode(program, value);
    size_t count = program_operand_count(program, value);
    if (opcode == OP_STRING || opcode == OP_BYTES) {
        buffer_clear(&author->text);
        buffer_add_text(&author->text, program_text(program, value));
        for (size_t left = LONGER_SIZE + pick_size(author->rng); left > 0; left--)
            buffer_add_byte(&author->text, ' ');
        return add_literal(author, opcode);
    }
    if (opcode != OP_ARRAY || count == 0 || count >= LONGER_SIZE)
        return value;
    Variable elements[LONGER_SIZE];
    for (size_t i = 0; i < LONGER_SIZE; i++)
        elements[i] = program_operand(program, value, i % count);
    return add_collection(author, OP_ARRAY, elements, LONGER_SIZE);
}

Variable make_any_literal(Author *author)
{
    return make_literal(author, pick_literal_opcode(author, UNKNOWN_TYPE), NULL);
}

static Variable transplant(Author *author, const Donor *donor)
{
    Selection selection;
    Renaming renaming;
    const Program *program = &donor->entry->program;
    slice_backward(program, donor->variable, rng_chance(author->rng, HISTORY_RATE), selection);
    slice_copy(&author->builder, program, selection, renaming);
    return renaming[donor->variable];
}

static Variable make_boolean(Author *author, TypeId type)
{
    const Knowledge *known = author->known;
    bool is_either = known->false_type == known->literal_types[OP_BOOLEAN];
    bool is_false = is_either ? rng_chance(author->rng, 0.5) : type == known->false_type;
    buffer_clear(&author->text);
    buffer_add_string(&author->text, is_false ? "false" : "true");
    return add_literal(author, OP_BOOLEAN);
}

Variable make_value(Author *author, TypeId type, const Parameter *parameter)
{
    Rng *rng = author->rng;
    Variable visible = pick_visible(author, type);
    if (visible != NO_VARIABLE && rng_chance(rng, REUSE_RATE))
        return visible;
    Opcode opcode = pick_literal_opcode(author, type);
    const Donor *donor = corpus_pick_donor(author->corpus, type, rng);
    if (opcode == OP_BOOLEAN)
        return make_boolean(author, type);
    if (opcode != OP_NIL && !author_is_cramped(author) &&
        rng_chance(rng, opcode == OPCODE_COUNT ? MAKER_RATE : LITERAL_TYPE_MAKER_RATE)) {
        Variable made = add_maker_of(author, type);
        if (made != NO_VARIABLE)
            return made;
    }
    if (opcode != OPCODE_COUNT &&
        (!donor || opcode == OP_NIL || author_is_cramped(author) || rng_chance(rng, LITERAL_RATE)))
        return make_literal(author, opcode, parameter);
    if (donor && program_length(author->builder.program) < INSTRUCTIONS_MAX)
        return transplant(author, donor);
    return visible != NO_VARIABLE ? visible : make_any_literal(author);
}
/* NOLINTEND(misc-no-recursion) */
