/* Numbers that depend on their place: on the sizes of the values around them, on what the callee
 * compares with, and on what it has taken before. */
#include "worker/generate/generate.h"

enum { HOPS_MAX = 4, EDGE_ATTEMPTS = 4, WIDE_DIGITS_MAX = 40 };

static const double REMEMBERED_RATE = 0.12;
static const double PLAIN_REMEMBERED_RATE = 0.4;
static const double LIVE_SIZE_RATE = 0.1;
static const double COMPARED_RATE = 0.06;
static const double FIRST_OPERAND_RATE = 0.75;
static const double SCALED_RATE = 0.2;
static const double NEGATIVE_RATE = 0.2;

void write_wide(Buffer *text, Wide value)
{
    char digits[WIDE_DIGITS_MAX];
    size_t first = sizeof digits;
    if (value < 0)
        buffer_add_byte(text, '-');
    for (Wide rest = value < 0 ? -value : value; rest > 0 || first == sizeof digits; rest /= 10)
        digits[--first] = (char)('0' + rest % 10);
    buffer_add(text, digits + first, sizeof digits - first);
}

bool is_number(const Generator *generator, TypeId type)
{
    return type != UNKNOWN_TYPE && (type == literal_type(generator, OP_INTEGER) ||
                                    type == literal_type(generator, OP_BIG_INTEGER) ||
                                    type == literal_type(generator, OP_FLOAT));
}

Wide pick_limit(Rng *rng)
{
    static const uint8_t bits[] = {7, 8, 15, 16, 31, 31, 31, 32, 32, 32, 63, 63, 64, 64, 64, 64};
    return (Wide)1 << bits[rng_below(rng, COUNT_OF(bits))];
}

/* What was made from a number or from a collection probably has that size. */
bool find_size(Generator *generator, Variable value, int64_t *size)
{
    const Program *program = generator->builder.program;
    for (int hops = 0; value != NO_VARIABLE && hops < HOPS_MAX; hops++) {
        Opcode opcode = program_opcode(program, value);
        Text text = program_text(program, value);
        size_t count = program_operand_count(program, value);
        if (opcode == OP_INTEGER) {
            *size = program_integer(program, value);
            return true;
        }
        if (opcodes[opcode].text == TEXT_BYTES || opcode == OP_ARRAY || opcode == OP_MAP) {
            *size = (int64_t)(opcode == OP_MAP ? count / 2 : text.size + count);
            return true;
        }
        size_t first = opcode_is(opcode, HAS_RECEIVER) && count > 1;
        value = count > 0 ? program_operand(program, value,
                                            first + rng_below(generator->rng, count - first))
                          : NO_VARIABLE;
    }
    return false;
}

bool pick_live_size(Generator *generator, int64_t *size)
{
    bool is_first =
        generator->first_operand != NO_VARIABLE && rng_chance(generator->rng, FIRST_OPERAND_RATE);
    return find_size(generator, is_first ? generator->first_operand : pick_any_visible(generator),
                     size) &&
           *size >= 0 && *size <= INT32_MAX;
}

bool pick_near_live_size(Generator *generator, int64_t *number)
{
    Rng *rng = generator->rng;
    if (!pick_live_size(generator, number))
        return false;
    /* One may count elements and the other bytes. */
    if (rng_chance(rng, SCALED_RATE))
        *number = rng_chance(rng, 0.5) ? *number << rng_between(rng, 1, 3)
                                       : *number >> rng_between(rng, 1, 3);
    *number += rng_between(rng, -1, 1);
    *number *= rng_chance(rng, NEGATIVE_RATE) ? -1 : 1;
    return true;
}

bool pick_compared(Generator *generator, ComparedKind kind, int64_t *constant)
{
    Comparisons *comparisons = generator->model->comparisons;
    const uint32_t *edges = generator->callee ? generator->callee->constraints.edges : NULL;
    for (int i = 0; comparisons && edges && i < EDGE_ATTEMPTS; i++)
        if (comparisons_pick(comparisons, rng_pick(generator->rng, edges), kind, generator->rng,
                             constant))
            return true;
    return false;
}

/* What a call most likely accepts. The first argument of a value's maker is often its size. */
static int64_t pick_plain(Generator *generator, const Parameter *parameter)
{
    static const uint8_t sizes[] = {8, 16, 16, 32, 64, 64};
    static const uint8_t others[] = {0, 0, 1, 1, 1, 1, 2, 2, 2, 3, 4, 8};
    bool is_size = generator->filling == FILLING_INSIDE &&
                   parameter == generator->callee->constraints.parameters;
    return is_size ? sizes[rng_below(generator->rng, COUNT_OF(sizes))]
                   : others[rng_below(generator->rng, COUNT_OF(others))];
}

static bool pick_for_place(Generator *generator, const Parameter *parameter, int64_t *number)
{
    Rng *rng = generator->rng;
    bool is_plain = generator->filling >= FILLING_PLAIN;
    bool is_remembered = parameter && parameter->numbers &&
                         (!is_plain || parameter != generator->callee->constraints.parameters) &&
                         rng_chance(rng, is_plain ? PLAIN_REMEMBERED_RATE : REMEMBERED_RATE);
    if (is_remembered || is_plain) {
        *number =
            is_remembered ? rng_pick(rng, parameter->numbers) : pick_plain(generator, parameter);
        return true;
    }
    if (model_uses(generator->model, FEATURE_NUMBERS) && rng_chance(rng, LIVE_SIZE_RATE))
        return pick_near_live_size(generator, number);
    if (!rng_chance(rng, COMPARED_RATE) || !pick_compared(generator, COMPARED_NUMBER, number))
        return false;
    *number = (int64_t)((uint64_t)*number + (uint64_t)rng_between(rng, -1, 1));
    return true;
}

void write_integer_for(Generator *generator, const Parameter *parameter)
{
    int64_t number;
    bool is_small = generator->wants_small_values;
    if (pick_for_place(generator, parameter, &number) && number != INT64_MIN &&
        (!is_small || llabs(number) <= UINT8_MAX))
        write_small_integer(&generator->text, number);
    else
        write_integer(&generator->text, is_small, generator->rng);
}

/* The left operand, if the language lacks the operator. */
static Variable add_operation(Generator *generator, const char *sign, Variable left, Variable right)
{
    Builder *builder = &generator->builder;
    array_each (form, generator->model->language->forms)
        if (form->opcode == OP_BINARY && text_equals(form->text, text_of(sign)))
            return builder_typed(
                builder, builder_add(builder, OP_BINARY, form->text, (Variable[]){left, right}, 2),
                generator_type_of(generator, left));
    return left;
}

Variable make_wide_integer(Generator *generator, TypeId type, Wide value)
{
    bool is_big = type == literal_type(generator, OP_BIG_INTEGER) &&
                  (value != (int64_t)value || type != literal_type(generator, OP_INTEGER));
    /* As a literal, the most negative integer is the negation of one that overflows. */
    bool is_lowest = !is_big && (int64_t)value == INT64_MIN;
    buffer_clear(&generator->text);
    write_wide(&generator->text, is_big ? value : (int64_t)value + is_lowest);
    Variable made = add_literal(generator, is_big ? OP_BIG_INTEGER : OP_INTEGER);
    return is_lowest ? add_operation(generator, "-", made, make_small_integer(generator, 1)) : made;
}

Variable make_odd_float(Generator *generator, size_t which)
{
    enum { NOT_A_NUMBER = 2 };
    /* The infinities and NaN have no literal, and are computed from the first three. */
    static const char *const odd[ODD_FLOATS] = {
        "1.0e+308",
        "-1.0e+308",
        "1.0e+308",
        "-1.0e-30",
        "1.0e+19",
        "-1.0e+19",
        "-0.0",
        "-0.5",
        "5.0e-324",
        "4294967295.5",
        "2147483648.0",
        "-2147483649.0",
        "9.223372036854775808e+18",
    };
    Variable made = add_constant(generator, OP_FLOAT, odd[which]);
    if (which <= NOT_A_NUMBER)
        made = add_operation(generator, "*", made, add_constant(generator, OP_FLOAT, "2.0"));
    return which == NOT_A_NUMBER ? add_operation(generator, "-", made, made) : made;
}
