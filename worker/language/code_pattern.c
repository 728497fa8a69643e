#include "worker/language/code_pattern.h"

#include <ctype.h>

#include "common/containers.h"
#include "common/suggest.h"
#include "worker/language/parser.h"

enum { STEPS_MAX = 1 << 18, HOLES_MAX = 32 };
/* Less than this is plainer as it stands. */
enum { EXPONENT_MIN = 17, COUNTED_ITEMS_MIN = 5 };

typedef enum {
    HOLE_VALUE,
    HOLE_LIST,
    HOLE_TERM,
    HOLE_PATH,
    HOLE_NAME,
    HOLE_NUMBERED,
    HOLE_NUMBER,
    HOLE_STRING,
    HOLE_LITERAL,
    HOLE_BODY,
    /* These are bound to a number that describes what they match. */
    HOLE_COUNT,
    HOLE_LENGTH,
    HOLE_POWER,
    HOLE_MASK,
    /* These are only for filling. */
    HOLE_NEW,
    HOLE_NOTHING,
    HOLE_KINDS,
} HoleKind;

static const char *const kind_names[HOLE_KINDS] = {
    "value",   "list", "term",  "path",   "name",  "numbered", "number", "string",
    "literal", "body", "count", "length", "power", "mask",     "new",    "nothing"};

typedef struct {
    Text label;
    Text kind_name; /* empty if it gives none */
    HoleKind kind;
    size_t size; /* with its braces */
} Hole;

static char byte_at(Text text, size_t at)
{
    return (char)(at < text.size ? text.bytes[at] : '\0');
}

static bool is_among(char byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

static bool is_in_word(char byte)
{
    return byte != '$' && is_word_byte(byte);
}

static size_t word_end(Text text, size_t at)
{
    while (is_in_word(byte_at(text, at)))
        at++;
    return at;
}

static size_t blanks_end(Text text, size_t at)
{
    while (is_among(byte_at(text, at), " \t"))
        at++;
    return at;
}

static bool is_line_end(Text text, size_t at)
{
    return at >= text.size || is_among(text.bytes[at], "\r\n");
}

static size_t line_end(Text text, size_t at)
{
    while (!is_line_end(text, at))
        at++;
    return at;
}

/* From a line's end to the first character of the next line that has one. */
static size_t next_line(Text text, size_t at)
{
    while (is_among(byte_at(text, at), " \t\r\n"))
        at++;
    return at;
}

size_t code_line_start(Text script, size_t at)
{
    while (at > 0 && script.bytes[at - 1] != '\n')
        at--;
    return at;
}

/* A quote that its line does not close is an ordinary character, as in a comment. */
size_t code_token_end(Text script, size_t at)
{
    char first = script.bytes[at];
    if (is_in_word(first))
        return word_end(script, at);
    for (size_t end = at + 1; is_among(first, "\"'") && !is_line_end(script, end); end++) {
        if (script.bytes[end] == first)
            return end + 1;
        end += script.bytes[end] == '\\';
    }
    return at + 1;
}

bool code_has_word(Text script, Text word)
{
    for (size_t at = 0; at < script.size; at++) {
        size_t end = word_end(script, at);
        if (text_equals((Text){script.bytes + at, end - at}, word))
            return true;
        at = end;
    }
    return false;
}

static bool read_hole(Text pattern, Hole *hole)
{
    if (byte_at(pattern, 0) != '{' || !isalpha((unsigned char)byte_at(pattern, 1)))
        return false;
    size_t colon = word_end(pattern, 1);
    size_t end = byte_at(pattern, colon) == ':' ? word_end(pattern, colon + 1) : colon;
    *hole = (Hole){{pattern.bytes + 1, colon - 1}, NO_TEXT, HOLE_VALUE, end + 1};
    if (end > colon) {
        hole->kind_name = (Text){pattern.bytes + colon + 1, end - colon - 1};
        hole->kind = (HoleKind)text_index(hole->kind_name, kind_names, HOLE_KINDS);
    } else if (text_equals(hole->label, text_of(kind_names[HOLE_NOTHING]))) {
        hole->kind = HOLE_NOTHING;
    }
    return byte_at(pattern, end) == '}';
}

static const Binding *find_binding(const Binding *bindings, Text label)
{
    array_each (binding, bindings)
        if (text_equals(binding->label, label))
            return binding;
    return NULL;
}

static Buffer *add_binding(Binding **bindings, Text label)
{
    arrput(*bindings, (Binding){label});
    return &arrlast(*bindings).value;
}

void bindings_truncate(Binding **bindings, size_t kept)
{
    while (arrlenu(*bindings) > kept) {
        Binding last = arrpop(*bindings);
        buffer_free(&last.value);
    }
    if (kept == 0)
        arrfree(*bindings);
}

typedef struct {
    Text script;
    Binding **bindings;
    size_t steps;
    size_t end; /* of the match */
} Matcher;

/* The end of a token or of a pair of brackets; 0 at a line's end and at a bracket without its twin.
 */
static size_t unit_end(Matcher *matcher, size_t at)
{
    Text script = matcher->script;
    ptrdiff_t depth = 0;
    if (is_line_end(script, at))
        return 0;
    do {
        depth += is_among(script.bytes[at], "([{") - is_among(script.bytes[at], ")]}");
        size_t end = code_token_end(script, at);
        matcher->steps += end - at;
        at = end;
    } while (depth > 0 && at < script.size);
    return depth == 0 ? at : 0;
}

static size_t number_end(Text script, size_t start)
{
    size_t at = start + (byte_at(script, start) == '-');
    if (!isdigit((unsigned char)byte_at(script, at)))
        return 0;
    at = word_end(script, at);
    if (byte_at(script, at) == '.' && isdigit((unsigned char)byte_at(script, at + 1)))
        at = word_end(script, at + 1);
    bool has_exponent = script.bytes[at - 1] == 'e' && is_among(byte_at(script, at), "+-");
    return has_exponent ? word_end(script, at + 1) : at;
}

/* A string may have a prefix of one character, such as the b of bytes or the colon of a symbol. */
static size_t string_end(Text script, size_t at)
{
    at += isalpha((unsigned char)byte_at(script, at)) || byte_at(script, at) == ':';
    size_t end = is_among(byte_at(script, at), "\"'") ? code_token_end(script, at) : 0;
    return end > at + 1 ? end : 0;
}

/* The lines after this one that are indented deeper than it. */
static size_t body_end(Text script, size_t at)
{
    size_t indent = source_indentation(script, at);
    for (size_t next = next_line(script, at);
         next < script.size && source_indentation(script, next) > indent;
         next = next_line(script, at))
        at = line_end(script, next);
    return at;
}

static bool may_join(HoleKind kind, Text script, size_t start, size_t at)
{
    char byte = byte_at(script, at);
    bool is_arrow = (byte == '-' && byte_at(script, at + 1) == '>') ||
                    (byte == '>' && at > start && script.bytes[at - 1] == '-');
    if (kind == HOLE_PATH)
        return at > start ? is_in_word(byte) || is_among(byte, ".:\\")
                          : is_in_word(byte) && !isdigit((unsigned char)byte);
    if (kind == HOLE_TERM)
        return is_in_word(byte) || is_among(byte, "([{\"'.:$@\\") || is_arrow;
    return byte != ';' && (kind != HOLE_VALUE || byte != ',');
}

/* The next place after `end` at which a hole that begins at `start` may end, or 0. */
static size_t next_end(Matcher *matcher, HoleKind kind, size_t start, size_t end)
{
    Text script = matcher->script;
    if (kind <= HOLE_PATH || kind == HOLE_COUNT)
        return may_join(kind, script, start, end) ? unit_end(matcher, end) : 0;
    if (end > start)
        return 0;
    if (kind == HOLE_NAME || kind == HOLE_NUMBERED) {
        end = isdigit((unsigned char)byte_at(script, start)) ? start : word_end(script, start);
        return end > start && (kind == HOLE_NAME || isdigit((unsigned char)script.bytes[end - 1]))
                   ? end
                   : 0;
    }
    if (kind == HOLE_LITERAL)
        return MAX(number_end(script, start), string_end(script, start));
    return kind == HOLE_STRING || kind == HOLE_LENGTH ? string_end(script, start)
                                                      : number_end(script, start);
}

/* These three return 0 if the text is not of their kind. */
static size_t count_items(Text text)
{
    size_t count = 1;
    Matcher matcher = {text};
    for (size_t at = 0; at < text.size; at = MAX(unit_end(&matcher, at), at + 1))
        count += text.bytes[at] == ',';
    return count >= COUNTED_ITEMS_MIN ? count : 0;
}

static size_t string_length(Text text)
{
    size_t length = 0;
    for (size_t at = is_among(text.bytes[0], "\"'") ? 1 : 2; at + 1 < text.size; length++)
        at += text.bytes[at] != '\\' ? 1 : text.bytes[at + 1] == 'x' ? strlen("\\x00") : 2;
    return length;
}

static size_t exponent_of(Text text, unsigned added)
{
    enum { DIGITS_MAX = 38 };
    unsigned __int128 number = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (i == DIGITS_MAX || !isdigit((unsigned char)text.bytes[i]))
            return 0;
        number = number * 10 + (unsigned)(text.bytes[i] - '0');
    }
    size_t exponent = 0;
    for (number += added; number > 1 && number % 2 == 0; number /= 2)
        exponent++;
    return number == 1 && exponent >= EXPONENT_MIN ? exponent : 0;
}

/* A value's further lines lose the indentation of its first. */
static bool bind_hole(Matcher *matcher, const Hole *hole, size_t start, size_t end)
{
    Text text = {matcher->script.bytes + start, end - start};
    Buffer *value = add_binding(matcher->bindings, hole->label);
    matcher->steps += text.size;
    if (hole->kind >= HOLE_COUNT) {
        size_t number = hole->kind == HOLE_COUNT    ? count_items(text)
                        : hole->kind == HOLE_LENGTH ? string_length(text)
                                                    : exponent_of(text, hole->kind == HOLE_MASK);
        buffer_printf(value, "%zu", number);
        return number > 0;
    }
    size_t indent = source_indentation(matcher->script, start);
    for (size_t at = 0; at < text.size;) {
        buffer_add_byte(value, text.bytes[at++]);
        if (text.bytes[at - 1] == '\n')
            at = MIN(blanks_end(text, at), at + indent);
    }
    return true;
}

/* NOLINTBEGIN(misc-no-recursion): it goes as deep as a pattern has holes. */
static bool match_rest(Matcher *matcher, Text pattern, size_t at);

static bool match_bound(Matcher *matcher, const Hole *hole, Text rest, size_t start, size_t end)
{
    size_t count = arrlenu(*matcher->bindings);
    if (bind_hole(matcher, hole, start, end) && match_rest(matcher, rest, end))
        return true;
    bindings_truncate(matcher->bindings, count);
    return false;
}

/* A hole takes as little as it can, but at the end of a pattern all. */
static bool match_hole(Matcher *matcher, const Hole *hole, Text rest, size_t start)
{
    if (hole->kind == HOLE_LIST && rest.size > 0 && match_bound(matcher, hole, rest, start, start))
        return true;
    for (size_t end = next_end(matcher, hole->kind, start, start), next;
         end > 0 && matcher->steps < STEPS_MAX; end = next) {
        next = next_end(matcher, hole->kind, start, end);
        if ((rest.size > 0 || next == 0) && match_bound(matcher, hole, rest, start, end))
            return true;
    }
    return false;
}

static bool match_rest(Matcher *matcher, Text pattern, size_t at)
{
    Text script = matcher->script;
    while (pattern.size > 0) {
        Hole hole;
        Text wanted = {pattern.bytes, 1};
        size_t used = 1;
        matcher->steps++;
        if (pattern.bytes[0] == '\n') {
            if (!is_line_end(script, blanks_end(script, at)))
                return false;
            pattern = text_after(pattern, blanks_end(pattern, 1));
            if (read_hole(pattern, &hole) && hole.kind == HOLE_BODY) {
                size_t end = body_end(script, at);
                return match_bound(matcher, &hole, text_after(pattern, hole.size),
                                   MIN(next_line(script, at), end), end);
            }
            at = pattern.size > 0 ? next_line(script, at) : at;
            continue;
        }
        if (read_hole(pattern, &hole)) {
            const Binding *bound = find_binding(*matcher->bindings, hole.label);
            if (!bound)
                return match_hole(matcher, &hole, text_after(pattern, hole.size), at);
            wanted = text_of_buffer(&bound->value);
            used = hole.size;
        }
        if (wanted.size > script.size - at ||
            memcmp(script.bytes + at, wanted.bytes, wanted.size) != 0)
            return false;
        at += wanted.size;
        pattern = text_after(pattern, used);
    }
    matcher->end = at;
    return at == 0 || !is_in_word(script.bytes[at - 1]) || !is_in_word(byte_at(script, at));
}
/* NOLINTEND(misc-no-recursion) */

static bool may_begin(Text pattern, Text script, size_t at, SearchScope scope)
{
    char before = byte_at(script, at - 1);
    char first = script.bytes[at];
    if (is_in_word(first) && is_in_word(before))
        return false;
    /* After anything else, a bracket may be that of a call or an index. */
    if (scope == SEARCH_IN_CODE && is_among(first, "([") && at > 0)
        return is_among(before, " \t\n([{,");
    Hole hole;
    bool begins_term = is_in_word(first) || is_among(first, "\"'") || read_hole(pattern, &hole);
    bool follows_term = is_in_word(before) || is_among(before, ")]\"'$@") ||
                        (before == '.' && byte_at(script, at - 2) != '.');
    return scope == SEARCH_ANYWHERE || !begins_term || !follows_term;
}

bool code_pattern_find(Text pattern, Text script, size_t from, SearchScope scope,
                       Binding **bindings, CodeSpan *match)
{
    Matcher matcher = {script, bindings};
    bool begins_line = byte_at(pattern, 0) == '^';
    pattern = text_after(pattern, begins_line);
    size_t first_in_line = 0;
    for (size_t at = code_line_start(script, MIN(from, script.size));
         at < script.size && matcher.steps < STEPS_MAX;
         at = scope == SEARCH_IN_CODE ? code_token_end(script, at) : at + 1) {
        if (at == 0 || script.bytes[at - 1] == '\n')
            first_in_line = blanks_end(script, at);
        if (at >= from && (!begins_line || at == first_in_line) &&
            may_begin(pattern, script, at, scope) && match_rest(&matcher, pattern, at)) {
            *match = (CodeSpan){at, matcher.end};
            return true;
        }
    }
    return false;
}

/* The label itself, or that with a later letter at its end: A, B, C. */
static bool bind_new_name(Text label, Text script, Binding **bindings)
{
    Buffer *name = add_binding(bindings, label);
    buffer_add_text(name, label);
    for (char *last = &name->data[name->size - 1]; isalpha((unsigned char)*last); ++*last)
        if (!code_has_word(script, text_of_buffer(name)))
            return true;
    return false;
}

static void add_indented(Buffer *out, Text text, size_t indent)
{
    for (size_t at = 0; at < text.size; at++) {
        buffer_add_byte(out, text.bytes[at]);
        if (text.bytes[at] == '\n')
            buffer_printf(out, "%*s", (int)indent, "");
    }
}

bool code_pattern_fill(Text text, Text script, size_t indent, Binding **bindings, Buffer *out)
{
    for (Hole hole; text.size > 0; text = text_after(text, hole.size)) {
        if (!read_hole(text, &hole)) {
            hole.size = 1;
            add_indented(out, (Text){text.bytes, 1}, indent);
        } else if (hole.kind != HOLE_NOTHING) {
            if (!find_binding(*bindings, hole.label) &&
                !bind_new_name(hole.label, script, bindings))
                return false;
            add_indented(out, text_of_buffer(&find_binding(*bindings, hole.label)->value),
                         source_indentation(text_of_buffer(out), out->size));
        }
    }
    return true;
}

static bool check_hole(const Hole *hole, bool is_filled, bool begins_line, Binding **bindings,
                       Error *error)
{
    AUTO_FREE char *label = text_copy(hole->label);
    AUTO_FREE char *kind = text_copy(hole->kind_name);
    bool is_bound = find_binding(*bindings, hole->label);
    if (hole->kind == HOLE_KINDS) {
        Suggestion suggestion = {.typed = kind};
        for (size_t i = 0; i < HOLE_NOTHING; i++)
            suggestion_offer(&suggestion, kind_names[i]);
        return fail(error, "unknown kind of hole '%s'; did you mean '%s'?", kind,
                    suggestion.nearest);
    }
    if (is_bound && *kind)
        return fail(error, "{%s} has been given before; leave out its kind here", label);
    if (!is_bound && is_filled && hole->kind < HOLE_NEW)
        return fail(error, "no pattern before this line has the hole {%s}", label);
    if (!is_filled && hole->kind >= HOLE_NEW)
        return fail(error, "{%s} can be written, but not searched for", label);
    if (hole->kind == HOLE_BODY && !begins_line)
        return fail(error, "{%s:body} must follow a \\n", label);
    if (!is_bound)
        add_binding(bindings, hole->label);
    return arrlen(*bindings) <= HOLES_MAX ||
           fail(error, "a rewrite has at most %d holes", HOLES_MAX);
}

static bool check_holes(Text text, bool is_filled, Binding **bindings, Error *error)
{
    size_t first_in_line = SIZE_MAX;
    for (size_t at = 0; at < text.size; at++) {
        Hole hole;
        if (text.bytes[at] == '\n')
            first_in_line = blanks_end(text, at + 1);
        if (read_hole(text_after(text, at), &hole) &&
            !check_hole(&hole, is_filled, at == first_in_line, bindings, error))
            return false;
    }
    return true;
}

bool code_pattern_check(Text pattern, Binding **bindings, Error *error)
{
    return check_holes(pattern, false, bindings, error);
}

bool code_pattern_check_filling(Text text, Binding **bindings, Error *error)
{
    return check_holes(text, true, bindings, error);
}
