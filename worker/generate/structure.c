/* Formats, patterns and serialized data are made of tokens, brackets and counts. These edits know
 * that much, and nothing of any one notation. */
#include <ctype.h>

#include "worker/generate/generate.h"

enum { TOKEN_SIZE_MAX = 3, SUMMANDS_MAX = 8, EXCESS_MAX = 32 };

static const double EXISTING_RATE = 0.8;
static const double MODEST_COUNT_RATE = 0.4;
static const double NEGATIVE_RATE = 0.08;

static const char OPENERS[] = "([{<\"", CLOSERS[] = ")]}>\"";

char closer_of(char opener)
{
    const char *found = opener ? strchr(OPENERS, opener) : NULL;
    return (char)(found ? CLOSERS[found - OPENERS] : '\0');
}

char pick_opener(Rng *rng)
{
    static const char openers[] = "(((([[[{{<\"";
    return openers[rng_below(rng, sizeof openers - 1)];
}

static void add_part(Buffer *out, Text text, size_t start, size_t end)
{
    buffer_add(out, text.bytes + start, end - start);
}

static void add_count(Generator *generator, Buffer *out)
{
    Rng *rng = generator->rng;
    int64_t number;
    if (rng_chance(rng, NEGATIVE_RATE))
        buffer_add_byte(out, '-');
    if (!rng_chance(rng, MODEST_COUNT_RATE))
        write_wide(out, (pick_limit(rng) >> rng_below(rng, 4)) + rng_between(rng, -2, 1));
    else if (rng_chance(rng, 0.5) && pick_compared(generator, COMPARED_NUMBER, &number))
        write_wide(out, (Wide)number + rng_between(rng, -1, 1));
    else
        write_wide(out, (Wide)pick_size(rng) << rng_below(rng, 4));
}

typedef struct {
    size_t start, end;
} Extent;

/* Mostly a run of digits, and else a place where there is none yet. */
static Extent pick_count(Text text, Rng *rng)
{
    size_t start = rng_below(rng, text.size + 1), runs = 0;
    bool may_exist = rng_chance(rng, EXISTING_RATE);
    for (size_t i = 0; may_exist && i < text.size; i++)
        if (isdigit((unsigned char)text.bytes[i]) &&
            (i == 0 || !isdigit((unsigned char)text.bytes[i - 1])) && rng_below(rng, ++runs) == 0)
            start = i;
    size_t end = start;
    while (end < text.size && isdigit((unsigned char)text.bytes[end]))
        end++;
    return (Extent){start, end};
}

static void change_count(Generator *generator, Text old, Buffer *out)
{
    Extent count = pick_count(old, generator->rng);
    add_part(out, old, 0, count.start);
    add_count(generator, out);
    add_part(out, old, count.end, old.size);
}

/* Repeats a token with counts that each pass a check, and whose sum just exceeds a limit. */
static void overflow_counts(Generator *generator, Text old, Buffer *out)
{
    Rng *rng = generator->rng;
    Extent count = pick_count(old, rng), token = count;
    size_t size = 1 + rng_below(rng, 1 + rng_below(rng, TOKEN_SIZE_MAX + 1));
    size_t before = count.end == old.size ? size : count.start == 0 ? 0 : rng_below(rng, size + 1);
    token.start -= MIN(before, count.start);
    token.end = MIN(count.end + size - before, old.size);
    int summands = rng_between(rng, 2, SUMMANDS_MAX);
    Wide left = pick_limit(rng), each = left / summands - 1;
    left += rng_below(rng, EXCESS_MAX);
    add_part(out, old, 0, token.start);
    for (int i = 0; i <= summands; i++, left -= each) {
        add_part(out, old, token.start, count.start);
        write_wide(out, i < summands ? each : left);
        add_part(out, old, count.end, token.end);
    }
    add_part(out, old, token.end, old.size);
}

bool add_compared_character(Generator *generator, Buffer *text)
{
    int64_t character;
    if (!pick_compared(generator, COMPARED_CHARACTER, &character))
        return false;
    buffer_add_byte(text, (char)character);
    return true;
}

static void add_token(Generator *generator, Buffer *out)
{
    do
        if (!add_compared_character(generator, out))
            buffer_add_byte(out, (char)rng_between(generator->rng, '!', '~'));
    while (rng_chance(generator->rng, 1.0 / TOKEN_SIZE_MAX));
}

static void change_token(Generator *generator, Text old, Buffer *out)
{
    size_t start = rng_below(generator->rng, old.size + 1);
    add_part(out, old, 0, start);
    add_token(generator, out);
    add_part(out, old, MIN(start + rng_below(generator->rng, 2), old.size), old.size);
}

/* As in `(?:a)`, `[a]` or `a{2}`. */
static void add_brackets(Generator *generator, Text old, Buffer *out)
{
    Rng *rng = generator->rng;
    size_t start = rng_below(rng, old.size + 1);
    size_t end = start + rng_below(rng, old.size - start + 1);
    char opener = pick_opener(rng);
    add_part(out, old, 0, start);
    buffer_add_byte(out, opener);
    if (rng_chance(rng, 0.5))
        (start == end && rng_chance(rng, 0.5) ? add_count : add_token)(generator, out);
    add_part(out, old, start, end);
    buffer_add_byte(out, closer_of(opener));
    add_part(out, old, end, old.size);
}

void add_numeral(Generator *generator, Buffer *text)
{
    static const char *const starts[] = {"", "", "", "-", "-", "+", "0x", "-0x", "0b", "0", "0."};
    static const char *const marks[] = {".", ".", "e", "e", "e-", "E+", "p", "_", "/"};
    Rng *rng = generator->rng;
    buffer_add_string(text, starts[rng_below(rng, COUNT_OF(starts))]);
    for (size_t parts = 1 + rng_below(rng, 3); parts-- > 0;) {
        char digit = "0199f"[rng_below(rng, 5)];
        if (rng_chance(rng, 0.5))
            write_integer(text, generator->wants_small_values, rng);
        else
            for (size_t count = rng_chance(rng, 0.5) ? 1 : pick_size(rng); count > 0; count--)
                buffer_add_byte(text, digit);
        if (parts > 0)
            buffer_add_string(text, marks[rng_below(rng, COUNT_OF(marks))]);
    }
}

void mutate_structure(Generator *generator)
{
    static void (*const edits[])(Generator *, Text, Buffer *) = {
        change_token, change_token, change_token, change_token,    add_brackets,
        change_count, change_count, change_count, overflow_counts, overflow_counts,
    };
    char old[STRING_SIZE_MAX];
    size_t size = MIN(generator->text.size, sizeof old);
    memcpy(old, buffer_string(&generator->text), size);
    buffer_clear(&generator->text);
    edits[rng_below(generator->rng, COUNT_OF(edits))](generator, (Text){old, size},
                                                      &generator->text);
}
