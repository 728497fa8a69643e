/* Strings that a call parses: formats, patterns and serialized data. */
#include "worker/mutate/revision.h"

enum { UNIT_SIZE_MAX = 4, LONG_COUNT_MAX = 5000, HUGE_MILLISECONDS = 20, READER_ATTEMPTS = 8 };

static const double AGAIN_RATE = 0.3;
static const double REMEMBERED_RATE = 0.7;
static const double HUGE_RATE = 0.4;
static const double NEW_UNIT_RATE = 0.4;
static const double OPENER_RATE = 0.7;
static const double CLOSED_RATE = 0.7;
static const double SECOND_STRING_RATE = 0.6;
static const double NEIGHBOUR_RATE = 0.4;
static const double CLASS_RATE = 0.4;
static const double INTACT_RATE = 0.4;

static bool is_string(const Generator *generator, TypeId type)
{
    return type != UNKNOWN_TYPE && (type == literal_type(generator, OP_STRING) ||
                                    type == literal_type(generator, OP_BYTES));
}

static Opcode opcode_of(const Generator *generator, Variable string)
{
    bool is_plain = generator_type_of(generator, string) == literal_type(generator, OP_STRING);
    return is_plain ? OP_STRING : OP_BYTES;
}

/* Leaves in the generator's text a string that the call has taken at its first wanted position. */
static void recall_string(Generator *generator, Revision *revision)
{
    const Program *program = generator->builder.program;
    const Parameter *parameter =
        constraints_parameter(&revision->call.attribute->constraints, revision->positions[0]);
    Variable operand = *revision_operand(generator, revision, 0);
    bool is_literal = instruction_is(program, operand, IS_LITERAL);
    bool is_own = is_literal && (revision->replaces != NO_VARIABLE ||
                                 !rng_chance(generator->rng, REMEMBERED_RATE));
    if (parameter->strings && !is_own)
        buffer_set_text(&generator->text, rng_pick(generator->rng, parameter->strings));
    else
        buffer_set_text(&generator->text, is_literal ? program_text(program, operand) : NO_TEXT);
}

bool mutate_format(Generator *generator)
{
    Revision revision;
    if (!revise_to_extremes(generator, generator->model->string_uses, is_string, &revision))
        return false;
    recall_string(generator, &revision);
    do
        mutate_structure(generator);
    while (rng_chance(generator->rng, AGAIN_RATE));
    Variable *operand = revision_operand(generator, &revision, 0);
    *operand = add_literal(generator, opcode_of(generator, *operand));
    revision_finish(generator, &revision);
    return true;
}

/* A string that the script puts together, so that the script stays short. */
typedef struct {
    Generator *generator;
    Opcode opcode;
    Variable count;
    Variable whole; /* so far, or NO_VARIABLE */
} Assembly;

static void append(Assembly *assembly, Text text, bool is_repeated)
{
    if (text.size == 0)
        return;
    buffer_set_text(&assembly->generator->text, text);
    Variable part = add_literal(assembly->generator, assembly->opcode);
    if (is_repeated)
        part = add_glued(assembly->generator, GLUE_REPEAT, part, assembly->count);
    assembly->whole = assembly->whole == NO_VARIABLE
                          ? part
                          : add_glued(assembly->generator, GLUE_CONCATENATE, assembly->whole, part);
}

/* Just past what a counter of 8 or 16 bits holds, a usual limit on depth, or a stack. */
static int pick_count(Rng *rng)
{
    static const int long_counts[] = {128, 200, 256, 256, 300, 512, 1024, 4096};
    static const int huge_counts[] = {32768, 65536, 65536, 200000, 200000};
    return rng_between(rng, -1, 1) + (rng_chance(rng, HUGE_RATE)
                                          ? huge_counts[rng_below(rng, COUNT_OF(huge_counts))]
                                          : long_counts[rng_below(rng, COUNT_OF(long_counts))]);
}

/* Finds a few bytes to repeat, and may first insert them. They often start with a bracket. */
static Text choose_unit(Generator *generator, char *bytes, size_t *size)
{
    Rng *rng = generator->rng;
    size_t start = rng_below(rng, *size), brackets = 0;
    if (*size == 0 || rng_chance(rng, NEW_UNIT_RATE)) {
        buffer_clear(&generator->text);
        if (rng_chance(rng, OPENER_RATE) || !add_compared_character(generator, &generator->text))
            buffer_add_byte(&generator->text, pick_opener(rng));
        memmove(bytes + start + 1, bytes + start, (*size)++ - start);
        bytes[start] = generator->text.data[0];
    } else if (rng_chance(rng, 0.5)) {
        for (size_t i = 0; i < *size; i++)
            if (closer_of(bytes[i]) && rng_below(rng, ++brackets) == 0)
                start = i;
    }
    size_t wanted = 1 + rng_below(rng, 1 + rng_below(rng, UNIT_SIZE_MAX + 1));
    return (Text){bytes + start, MIN(wanted, *size - start)};
}

/* The brackets that the unit leaves open are closed before the first that closes the last one. */
static void append_rest(Assembly *assembly, Text unit, Text rest)
{
    char closers[UNIT_SIZE_MAX + 1];
    size_t first = sizeof closers;
    for (size_t i = 0; i < unit.size; i++) {
        if (first < sizeof closers && unit.bytes[i] == closers[first])
            first++;
        else if (closer_of(unit.bytes[i]))
            closers[--first] = closer_of(unit.bytes[i]);
    }
    if (first < sizeof closers && rng_chance(assembly->generator->rng, CLOSED_RATE)) {
        append(assembly, text_split(&rest, closers[first]), false);
        append(assembly, (Text){closers + first, sizeof closers - first}, true);
    }
    append(assembly, rest, false);
}

bool mutate_stretch(Generator *generator)
{
    Rng *rng = generator->rng;
    const Text *glue = generator->model->language->syntax.glue;
    Revision revision;
    if (glue[GLUE_REPEAT].size == 0 || glue[GLUE_CONCATENATE].size == 0 ||
        !revise_to_extremes(generator, generator->model->string_uses, is_string, &revision))
        return false;
    recall_string(generator, &revision);
    char bytes[STRING_SIZE_MAX + 1];
    size_t size = MIN(generator->text.size, STRING_SIZE_MAX);
    memcpy(bytes, buffer_string(&generator->text), size);
    Text unit = choose_unit(generator, bytes, &size);
    size_t start = (size_t)(unit.bytes - bytes);

    int count = pick_count(rng);
    generator->mutant->milliseconds = count > LONG_COUNT_MAX ? HUGE_MILLISECONDS : 0;
    Variable *operand = revision_operand(generator, &revision, 0);
    Assembly assembly = {generator, opcode_of(generator, *operand),
                         make_small_integer(generator, count), NO_VARIABLE};
    bool is_alone = rng_chance(rng, 0.5);
    append(&assembly, is_alone ? NO_TEXT : (Text){bytes, start}, false);
    append(&assembly, unit, true);
    append_rest(&assembly, unit,
                is_alone ? NO_TEXT : text_after((Text){bytes, size}, start + unit.size));
    *operand = assembly.whole;

    /* A long pattern gets far only in a long subject. */
    if (revision.count > 1 && rng_chance(rng, SECOND_STRING_RATE)) {
        operand = revision_operand(generator, &revision, 1);
        assembly =
            (Assembly){generator, opcode_of(generator, *operand), assembly.count, NO_VARIABLE};
        append(&assembly, (Text){unit.bytes + rng_below(rng, unit.size), 1}, true);
        *operand = assembly.whole;
    }
    revision_finish(generator, &revision);
    return true;
}

/* What reads a format mostly stands beside what writes it, or belongs to its class. */
static Attribute *pick_reader(Generator *generator, const Attribute *writer)
{
    Model *model = generator->model;
    if (rng_chance(generator->rng, NEIGHBOUR_RATE))
        return pick_neighbour(generator, writer);
    if (rng_chance(generator->rng, CLASS_RATE)) {
        AUTO_FREE char *name = string_format("Class#%s", writer->key.owner);
        return choose_attribute(&model->types[model_find_type(model, text_of(name))].choices,
                                generator->rng);
    }
    return model->string_uses ? rng_pick(generator->rng, model->string_uses).attribute : NULL;
}

bool mutate_round_trip(Generator *generator)
{
    Rng *rng = generator->rng;
    if (!generator->model->writers)
        return false;
    const Attribute *writer = rng_pick(rng, generator->model->writers);
    Attribute *reader = NULL;
    for (int i = 0; i < READER_ATTEMPTS && (!reader || reader->max_arity == 0); i++)
        reader = pick_reader(generator, writer);
    Revision revision;
    if (!revise_new_call(generator, reader, is_string, &revision))
        return false;
    buffer_set_text(&generator->text, rng_pick(rng, writer->constraints.outputs));
    if (!rng_chance(rng, INTACT_RATE)) {
        generator->mutant->extreme_call = reader;
        if (rng_chance(rng, 0.5))
            mutate_structure(generator);
        else
            mutate_string(generator, NULL);
    }
    Variable *operand = revision_operand(generator, &revision, 0);
    *operand = add_literal(generator, opcode_of(generator, *operand));
    revision_finish(generator, &revision);
    return true;
}
