#include "worker/triage/cause/source.h"

#include <ctype.h>

enum { BRACKET_DEPTH_MAX = 32 };

static bool is_one_of(char byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

static bool is_word_part(char byte)
{
    return isalnum((unsigned char)byte) || is_one_of(byte, "_$@\\");
}

/* The functions below take the start of a token, and return its end. */

static const char *skip_word(const char *at, const char *end)
{
    bool is_number = at < end && isdigit((unsigned char)*at);
    while (at < end && (is_word_part(*at) ||
                        (is_number && *at == '.' && at + 1 < end && isdigit((unsigned char)at[1]))))
        at++;
    return at + (at < end && is_one_of(*at, "!?") && (at + 1 == end || !is_one_of(at[1], "=.")));
}

static const char *skip_string(const char *start, const char *end)
{
    for (const char *at = start + 1; at < end && *at != '\n'; at++) {
        if (*at == *start)
            return at + 1;
        at += *at == '\\';
    }
    return start + 1;
}

static const char *skip_brackets(const char *at, const char *end)
{
    size_t depth = 0;
    do {
        depth += is_one_of(*at, "([{") - is_one_of(*at, ")]}");
        at = is_one_of(*at, "\"'") ? skip_string(at, end) : at + 1;
    } while (at < end && depth > 0);
    return at;
}

/* Of what puts a member's name after a value, or 0. A single colon does so only in a call. */
static size_t accessor_size(const char *at, const char *end)
{
    size_t size = at < end && is_one_of(*at, ".:");
    if (end - at > 2 && (memcmp(at, "->", 2) == 0 || memcmp(at, "::", 2) == 0))
        size = 2;
    if (size == 0 || at + size == end || !is_word_part(at[size]))
        return 0;
    const char *after = skip_word(at + size, end);
    return size == 2 || *at == '.' || (after < end && *after == '(') ? size : 0;
}

/* A member with its arguments, a call or an index. Returns `at` if none follows. */
static const char *skip_suffix(const char *at, const char *end)
{
    size_t accessor = accessor_size(at, end);
    if (accessor > 0)
        at = skip_word(at + accessor, end);
    return at < end && is_one_of(*at, accessor > 0 ? "(" : "([") ? skip_brackets(at, end) : at;
}

static const char *skip_primary(const char *at, const char *end)
{
    if (is_one_of(*at, "([{"))
        return skip_brackets(at, end);
    if (is_word_part(*at))
        at = skip_word(at, end);
    return at < end && is_one_of(*at, "\"'") ? skip_string(at, end) : at;
}

static void add_expressions(Text **found, Text source, int depth)
{
    const char *end = text_end(source);
    for (const char *start = source.bytes, *at; start < end; start = MAX(at, start + 1)) {
        at = start;
        for (const char *next = skip_primary(at, end); next > at; next = skip_suffix(at, end)) {
            const char *open = at;
            while (open < next && !is_one_of(*open, "([{\"'"))
                open++;
            if (next - open > 1 && is_one_of(*open, "([{") && depth < BRACKET_DEPTH_MAX)
                add_expressions(found, text_between(open + 1, next - 1), depth + 1);
            arrput(*found, text_between(start, at = next));
        }
    }
}

Text *source_expressions(Text source)
{
    Text *found = NULL;
    add_expressions(&found, source, 0);
    return found;
}

Text *source_lines(Text source)
{
    Text *lines = NULL;
    while (source.size > 0)
        arrput(lines, text_split(&source, '\n'));
    return lines;
}

Text *source_tails(Text source)
{
    Text *tails = NULL;
    AUTO_ARRAY Text *lines = source_lines(source);
    array_each (line, lines) {
        const char *at = line->bytes, *end = text_end(*line);
        if (line->size == 0 || line_indentation(*line) > 0)
            continue;
        arrput(tails, text_between(at, text_end(source)));
        for (; at < end; at = MAX(skip_primary(at, end), at + 1))
            if (*at == ';' && source_trim(text_between(at, end)).size > 0)
                arrput(tails, text_between(at + 1, text_end(source)));
    }
    return tails;
}

Text *source_arguments(Text source)
{
    Text *arguments = NULL;
    if (source.size == 0 || *source.bytes != '(')
        return NULL;
    const char *start = source.bytes + 1, *end = skip_brackets(source.bytes, text_end(source)) - 1;
    for (const char *at = start; at <= end; at = MAX(skip_primary(at, end), at + 1)) {
        if (at < end && *at != ',')
            continue;
        arrput(arguments, source_trim(text_between(start, at)));
        start = at + 1;
        if (at == end)
            break;
    }
    return arguments;
}

Text *source_words(Text source)
{
    Text *words = NULL;
    for (const char *at = source.bytes, *end = text_end(source); at < end;) {
        const char *start = at;
        at += *at == '-' && at + 1 < end && isdigit((unsigned char)at[1]);
        if (is_word_part(*at))
            arrput(words, text_between(start, at = skip_word(at, end)));
        else
            at = is_one_of(*at, "\"'") ? skip_string(at, end) : at + 1;
    }
    return words;
}

size_t line_indentation(Text line)
{
    size_t size = 0;
    while (size < line.size && isspace((unsigned char)line.bytes[size]))
        size++;
    return size;
}

Text source_trim(Text text)
{
    text = text_after(text, line_indentation(text));
    while (text.size > 0 &&
           (isspace((unsigned char)text_end(text)[-1]) || text_end(text)[-1] == ';'))
        text.size--;
    return text;
}

bool word_is_number(Text word)
{
    return isdigit((unsigned char)word.bytes[0]) || word.bytes[0] == '-';
}

bool expression_is_literal(Text expression)
{
    const char *end = text_end(expression);
    return skip_primary(expression.bytes, end) == end &&
           (word_is_number(expression) || is_one_of(end[-1], "\"'"));
}

bool source_has_word(Text source, Text word)
{
    AUTO_ARRAY Text *words = source_words(source);
    array_each (other, words)
        if (text_equals(*other, word))
            return true;
    return false;
}

Call expression_call(Text expression)
{
    Call call = {NO_TEXT, NO_TEXT};
    const char *start = expression.bytes, *end = text_end(expression);
    const char *primary = start < end ? skip_primary(start, end) : end;
    for (const char *at = primary, *next; (next = skip_suffix(at, end)) > at; at = next) {
        const char *name = at + accessor_size(at, end);
        if (name > at)
            call = (Call){text_between(start, at), text_between(name, skip_word(name, end))};
        else if (at == primary && *at == '(' && is_word_part(*start))
            call = (Call){NO_TEXT, text_between(start, at)};
        else
            call = (Call){NO_TEXT, NO_TEXT};
    }
    return call;
}

static const char *skip_expression(const char *at, const char *end)
{
    for (const char *next = skip_primary(at, end); next > at; next = skip_suffix(at, end))
        at = next;
    return at;
}

Text statement_expression(Text statement)
{
    statement = source_trim(statement);
    const char *start = statement.bytes, *end = text_end(statement), *at = start;
    while (at < end && (is_word_part(*at) || *at == ' '))
        at++;
    if (end - at > 2 && memcmp(at, "= ", 2) == 0)
        start = at + 2;
    at = start < end ? skip_expression(start, end) : end;
    Text expression = text_between(start, at);
    /* A block may follow, or arguments without brackets. */
    bool goes_on = end - at > 1 && *at == ' ' &&
                   (is_word_part(at[1]) || is_one_of(at[1], "{\"'")) &&
                   expression_call(expression).name.size > 0;
    return at == end || goes_on ? expression : NO_TEXT;
}

Text line_last_word(Text line)
{
    Text last = {text_end(line), 0};
    for (const char *at = line.bytes, *end = text_end(line), *next; at < end; at = next) {
        next = MAX(skip_primary(at, end), at + 1);
        Text token = text_between(at, next);
        if (is_word_part(*at) && !expression_is_literal(token))
            last = token;
    }
    return last;
}

void source_replace(Buffer *out, Text source, Text part, Text replacement)
{
    buffer_set_text(out, text_between(source.bytes, part.bytes));
    buffer_add_text(out, replacement);
    buffer_add_text(out, text_between(text_end(part), text_end(source)));
}
