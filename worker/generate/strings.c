#include "worker/generate/generate.h"

enum { SPAN_MAX = 8, FRAGMENT_MAX = 24 };

static const double REMEMBERED_RATE = 0.55;
static const double MUTATE_RATE = 0.45;
static const double AGAIN_RATE = 0.4;
static const double NEIGHBOUR_RATE = 0.5; /* of swapping a constant for one near it in the binary */
static const double COMPARED_RATE = 0.5;
static const double KNOWN_NAME_RATE = 0.5;
static const double TOKEN_RATE = 0.3;

typedef void StringWriter(Generator *generator, Buffer *text);

static void add_one_of(const Text *texts, Buffer *text, Rng *rng)
{
    if (texts)
        buffer_add_text(text, rng_pick(rng, texts));
}

static void add_plain(Generator *generator, Buffer *text)
{
    static const char *const plain[] = {"",
                                        "a",
                                        "a",
                                        "b",
                                        "ab",
                                        "abc",
                                        "A",
                                        "a b",
                                        "Ab cD\n",
                                        "0",
                                        /* a folder and a file that exist */ ".",
                                        "/dev/null"};
    buffer_add_string(text, plain[rng_below(generator->rng, COUNT_OF(plain))]);
}

static void add_printable(Generator *generator, Buffer *text)
{
    if (!rng_chance(generator->rng, COMPARED_RATE) || !add_compared_character(generator, text))
        buffer_add_byte(text, (char)rng_between(generator->rng, ' ', '~'));
}

static void add_letter(Generator *generator, Buffer *text)
{
    buffer_add_byte(text, (char)rng_between(generator->rng, 'a', 'z'));
}

static void add_punctuation(Generator *generator, Buffer *text)
{
    static const char marks[] = "%%%{}{}[]()<>\\\\$#@*+-.,:;/|^&=!?_'\" \n\t\r";
    buffer_add_byte(text, marks[rng_below(generator->rng, sizeof marks - 1)]);
}

/* Formats, patterns and escapes all have this shape. */
static void add_directive(Generator *generator, Buffer *text)
{
    add_punctuation(generator, text);
    add_printable(generator, text);
}

static void add_odd_character(Generator *generator, Buffer *text)
{
    static const char *const odd[] = {"\xc3\xa9", "\xc3\x9f", "\xe3\x81\x82", "\xf0\x9f\x98\x80",
                                      "\xcc\x81", "\xff",     "\x80",         "\xed\xa0\x80"};
    size_t index = rng_below(generator->rng, COUNT_OF(odd) + 2);
    if (index < COUNT_OF(odd))
        buffer_add_string(text, odd[index]);
    else
        buffer_add_byte(text, (char)(index == COUNT_OF(odd) ? 0 : rng_next(generator->rng)));
}

static void add_integer(Generator *generator, Buffer *text)
{
    write_integer(text, generator->wants_small_values, generator->rng);
}

static void add_float(Generator *generator, Buffer *text)
{
    if (model_uses(generator->model, FEATURE_STRINGS) && rng_chance(generator->rng, 0.5))
        add_numeral(generator, text);
    else
        write_float(text, generator->wants_small_values, generator->rng);
}

static void add_word(Generator *generator, const Text *words, Buffer *text)
{
    if (words && model_uses(generator->model, FEATURE_DICTIONARY))
        add_one_of(words, text, generator->rng);
    else
        add_plain(generator, text);
}

static void add_binary_constant(Generator *generator, Buffer *text)
{
    add_word(generator, generator->model->dictionary.constants, text);
}

static void add_learned(Generator *generator, Buffer *text)
{
    add_word(generator, generator->model->dictionary.learned, text);
}

static void add_long(Generator *generator, Buffer *text)
{
    size_t letters = rng_chance(generator->rng, 0.5) ? 1 : 'z' - 'a' + 1;
    for (size_t i = 0, size = pick_size(generator->rng); i < size; i++)
        buffer_add_byte(text, (char)('a' + i % letters));
}

/* Prefers an attribute of a variable in scope, since many calls take the name of a member. */
static void add_attribute_name(Generator *generator, Buffer *text)
{
    Variable visible = pick_any_visible(generator);
    Attribute **attributes = generator->model->reflected.attributes;
    if (visible != NO_VARIABLE) {
        Attribute **own = generator_type(generator, visible)->choices.attributes;
        attributes = own ? own : attributes;
    }
    if (attributes)
        buffer_add_string(text, rng_pick(generator->rng, attributes)->key.name);
}

static Text pick_span(Text text, size_t longest, Rng *rng)
{
    size_t start = rng_below(rng, text.size + 1);
    size_t size = 1 + rng_below(rng, longest);
    return (Text){text.bytes + start, MIN(size, text.size - start)};
}

static void add_syntax(Generator *generator, Buffer *text)
{
    const Form *forms = generator->model->language->forms;
    if (forms) {
        Text form = rng_pick(generator->rng, forms).text;
        buffer_add_text(text, pick_span(form, FRAGMENT_MAX, generator->rng));
    }
}

/* Such as a name with the sigil that its kind must have. */
static void add_token(Generator *generator, Buffer *text)
{
    add_one_of(generator->model->language->words, text, generator->rng);
}

static void add_piece(Generator *generator, const Parameter *parameter, Buffer *text)
{
    static StringWriter *const pieces[] = {
        add_printable,       add_printable,     add_printable, add_printable, add_punctuation,
        add_punctuation,     add_directive,     add_directive, add_integer,   add_integer,
        add_binary_constant, add_odd_character, add_learned,   add_syntax,    add_plain,
    };
    Rng *rng = generator->rng;
    if (parameter && parameter->strings && rng_chance(rng, 1 - REMEMBERED_RATE) &&
        rng_chance(rng, MUTATE_RATE)) {
        Text other = rng_pick(rng, parameter->strings);
        buffer_add_text(text, rng_chance(rng, 0.5) ? other : pick_span(other, FRAGMENT_MAX, rng));
    } else {
        pieces[rng_below(rng, COUNT_OF(pieces))](generator, text);
    }
}

typedef enum { EDIT_INSERT, EDIT_APPEND, EDIT_REPLACE, EDIT_DELETE, EDIT_REPEAT, EDIT_CUT } Edit;

static void edit_string(Generator *generator, const Parameter *parameter)
{
    static const Edit edits[] = {EDIT_INSERT,  EDIT_INSERT,  EDIT_INSERT, EDIT_APPEND, EDIT_REPLACE,
                                 EDIT_REPLACE, EDIT_REPLACE, EDIT_DELETE, EDIT_REPEAT, EDIT_CUT};
    Rng *rng = generator->rng;
    Buffer *text = &generator->text;
    char old[STRING_SIZE_MAX];
    size_t size = MIN(text->size, sizeof old);
    memcpy(old, buffer_string(text), size);

    Edit edit = edits[rng_below(rng, COUNT_OF(edits))];
    Text span = pick_span((Text){old, size}, edit == EDIT_REPLACE ? 1 : SPAN_MAX, rng);
    size_t start = edit == EDIT_APPEND ? size : (size_t)(span.bytes - old);
    buffer_truncate(text, start);
    if (edit <= EDIT_REPLACE)
        add_piece(generator, parameter, text);
    if (edit == EDIT_REPEAT)
        for (size_t times = rng_chance(rng, 0.5) ? 1 : pick_size(rng); times > 0; times--)
            buffer_add_text(text, span);
    size_t resume = start + (edit == EDIT_REPLACE || edit == EDIT_DELETE ? span.size : 0);
    if (edit != EDIT_CUT)
        buffer_add(text, old + resume, size - resume);
    buffer_truncate(text, MIN(text->size, STRING_SIZE_MAX));
}

static bool move_to_neighbour(Generator *generator)
{
    Text neighbour = dictionary_pick_neighbour(&generator->model->dictionary,
                                               text_of_buffer(&generator->text), generator->rng);
    if (neighbour.size == 0)
        return false;
    buffer_set_text(&generator->text, neighbour);
    return true;
}

void mutate_string(Generator *generator, const Parameter *parameter)
{
    if (rng_chance(generator->rng, NEIGHBOUR_RATE) && move_to_neighbour(generator))
        return;
    do
        edit_string(generator, parameter);
    while (rng_chance(generator->rng, AGAIN_RATE));
}

void write_source(Generator *generator)
{
    const CorpusEntry *entry = corpus_pick_parent(generator->corpus, generator->rng);
    Buffer *text = &generator->text;
    if (!entry)
        return;
    generator->lifter.style = STYLE_READABLE;
    lift_program(&generator->lifter, &entry->program, text);
    Text source = text_of_buffer(text);
    if (generator->lifter.syntax->glue[GLUE_HEADER].size > 0)
        text_split(&source, '\n');
    if (source.size > 0)
        memmove(text->data, source.bytes, source.size);
    buffer_truncate(text, MIN(source.size, STRING_SIZE_MAX));
}

static bool write_remembered(Generator *generator, const Parameter *parameter)
{
    if (parameter && !parameter->strings)
        parameter = pick_namesake_parameter(generator, parameter);
    if (!parameter || !parameter->strings || !rng_chance(generator->rng, REMEMBERED_RATE))
        return false;
    add_one_of(parameter->strings, &generator->text, generator->rng);
    return true;
}

void write_string(Generator *generator, const Parameter *parameter)
{
    static StringWriter *const kinds[] = {
        add_plain,
        add_plain,
        add_plain,
        add_plain,
        add_plain,
        add_long,
        add_long,
        add_integer,
        add_float,
        add_binary_constant,
        add_binary_constant,
        add_learned,
        add_learned,
        add_printable,
        add_directive,
        add_odd_character,
        add_attribute_name,
        add_token,
        add_letter,
        add_letter,
    };
    if (!write_remembered(generator, parameter))
        kinds[rng_below(generator->rng, COUNT_OF(kinds))](generator, &generator->text);
    if (rng_chance(generator->rng, MUTATE_RATE))
        mutate_string(generator, parameter);
}

void write_name(Generator *generator, const Parameter *parameter)
{
    if (rng_chance(generator->rng, KNOWN_NAME_RATE))
        write_string(generator, parameter);
    else if (!write_remembered(generator, parameter))
        (rng_chance(generator->rng, TOKEN_RATE) ? add_token : add_attribute_name)(generator,
                                                                                  &generator->text);
}
