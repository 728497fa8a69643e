#include "worker/language/error_pattern.h"

#include <ctype.h>

#include "common/suggest.h"
#include "worker/program/template.h"

enum { MESSAGE_SIZE_MAX = 256, NUMBER_MAX = 1000, FIELDS_MAX = 6 };

static const char *const field_names[FIELD_KINDS] = {
    "{any}",   "{given}", "{expected}", "{name}",   "{position}",
    "{count}", "{min}",   "{max}",      "{passed}", "{missing}",
};

static Field field_named(Text name)
{
    return (Field)text_index(name, field_names, FIELD_KINDS);
}

bool pattern_check(Text pattern, Error *error)
{
    size_t fields = 0;
    for (Piece piece; template_next(&pattern, &piece);) {
        fields += piece.kind != PIECE_SOURCE;
        if (piece.kind == PIECE_SOURCE || field_named(piece.source) < FIELD_KINDS)
            continue;
        char *typed = text_copy(piece.source);
        Suggestion suggestion = {.typed = typed};
        for (Field field = 0; field < FIELD_KINDS; field++)
            suggestion_offer(&suggestion, field_names[field]);
        fail(error, "unknown field %s; did you mean %s?", typed, suggestion.nearest);
        free(typed);
        return false;
    }
    return fields <= FIELDS_MAX || fail(error, "a pattern has at most %d fields", FIELDS_MAX);
}

static bool match_here(Text pattern, Text message, Match *match);

/* NOLINTNEXTLINE(misc-no-recursion): once for each piece of the pattern. */
static bool match_field(Field field, Text rest, Text message, Match *match)
{
    size_t size = 1;
    size_t longest = message.size;
    if (field >= FIELD_POSITION) {
        for (size = 0; size < message.size && isdigit((unsigned char)message.bytes[size]);)
            size++;
        longest = size;
    } else if (rest.size == 0) {
        size = longest;
    }
    for (; size > 0 && size <= longest; size++) {
        if (match_here(rest, text_after(message, size), match)) {
            match->fields[field] = (Text){message.bytes, size};
            return true;
        }
    }
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool match_here(Text pattern, Text message, Match *match)
{
    if (pattern.size > 0 && pattern.bytes[0] != '{' &&
        (message.size == 0 || pattern.bytes[0] != message.bytes[0]))
        return false;
    Piece piece;
    if (!template_next(&pattern, &piece))
        return true;
    if (piece.kind != PIECE_SOURCE)
        return match_field(field_named(piece.source), pattern, message, match);
    return piece.source.size <= message.size &&
           memcmp(piece.source.bytes, message.bytes, piece.source.size) == 0 &&
           match_here(pattern, text_after(message, piece.source.size), match);
}

/* Most messages fit no pattern, and this finds that out cheaply. */
static bool has_all_words(Text pattern, Text message)
{
    for (Piece piece; template_next(&pattern, &piece);)
        if (piece.kind == PIECE_SOURCE && !text_contains(message, piece.source))
            return false;
    return true;
}

bool pattern_match(Text pattern, Text message, Match *match)
{
    message.size = MIN(message.size, MESSAGE_SIZE_MAX);
    message = text_split(&message, '\n');
    if (pattern.size == 0 || !has_all_words(pattern, message))
        return false;
    for (Field field = 0; field < FIELD_KINDS; field++)
        match->fields[field] = NO_TEXT;
    size_t starts = pattern.bytes[0] == '{' ? 1 : message.size;
    for (size_t start = 0; start < starts; start++)
        if (match_here(pattern, text_after(message, start), match))
            return true;
    return false;
}

int match_number(const Match *match, Field field)
{
    Text digits = match->fields[field];
    int number = digits.size > 0 ? 0 : -1;
    for (size_t i = 0; i < digits.size && number < NUMBER_MAX; i++)
        number = number * 10 + (digits.bytes[i] - '0');
    return number;
}
