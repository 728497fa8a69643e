#include "worker/program/template.h"

#include <ctype.h>

#include "common/suggest.h"

enum { NUMBER_DIGITS_MAX = 3 };

static const char *const words[PIECE_UNKNOWN] = {
    [PIECE_TEXT] = "{text}",         [PIECE_ARGUMENTS] = "{args}", [PIECE_MORE] = "{more}",
    [PIECE_VARIABLE] = "{variable}", [PIECE_VALUE] = "{value}",    [PIECE_BODY] = "{body}",
    [PIECE_CAPTURES] = "{captures}", [PIECE_BRACE] = "{brace}",    [PIECE_NEWLINE] = "{newline}",
};

size_t template_placeholder_size(Text text)
{
    if (text.bytes[0] != '{')
        return 0;
    size_t end = 1;
    while (end < text.size && ((text.bytes[end] >= 'a' && text.bytes[end] <= 'z') ||
                               (text.bytes[end] >= '0' && text.bytes[end] <= '9')))
        end++;
    return end > 1 && end < text.size && text.bytes[end] == '}' ? end + 1 : 0;
}

static bool read_number(Text digits, size_t *number)
{
    *number = 0;
    for (size_t i = 0; i < digits.size; i++) {
        if (i == NUMBER_DIGITS_MAX || !isdigit((unsigned char)digits.bytes[i]))
            return false;
        *number = *number * 10 + (size_t)(digits.bytes[i] - '0');
    }
    return digits.size > 0;
}

static PieceKind classify_numbered(Text placeholder, size_t *number)
{
    Text word = {placeholder.bytes + 1, placeholder.size - 2};
    if (read_number(text_after(word, word.bytes[0] == 'n'), number))
        return PIECE_OPERAND;
    if (word.bytes[0] == 'p' && read_number(text_after(word, 1), number))
        return PIECE_PARAMETER;
    return PIECE_UNKNOWN;
}

/* Lifting spends most of its time here. Unrolled, each memcmp() becomes an integer comparison. */
static bool read_word(Text text, Piece *piece)
{
#pragma GCC unroll 16
    for (PieceKind kind = PIECE_TEXT; kind < PIECE_UNKNOWN; kind++) {
        size_t size = strlen(words[kind]);
        if (text.size >= size && memcmp(text.bytes, words[kind], size) == 0) {
            *piece = (Piece){kind, {text.bytes, size}};
            return true;
        }
    }
    return false;
}

bool template_next(Text *rest, Piece *piece)
{
    if (rest->size == 0)
        return false;
    if (rest->bytes[0] == '{' && read_word(*rest, piece)) {
        *rest = text_after(*rest, piece->source.size);
        return true;
    }
    *piece = (Piece){.source = {rest->bytes, template_placeholder_size(*rest)}};
    if (piece->source.size > 0) {
        piece->kind = classify_numbered(piece->source, &piece->number);
    } else {
        do
            piece->source.size++;
        while (piece->source.size < rest->size && rest->bytes[piece->source.size] != '{');
    }
    *rest = text_after(*rest, piece->source.size);
    return true;
}

bool template_defines_variable(Text template)
{
    Piece piece;
    for (; template.size > 0; template = text_after(template, 1))
        if (template.bytes[0] == '{' && read_word(template, &piece) && piece.kind == PIECE_VARIABLE)
            return true;
    return false;
}

TemplateShape template_shape(Text template)
{
    TemplateShape shape = {0};
    for (Piece piece; template_next(&template, &piece);) {
        shape.kinds |= 1U << piece.kind;
        shape.bodies += piece.kind == PIECE_BODY;
        if (piece.kind == PIECE_OPERAND)
            shape.operands = MAX(shape.operands, piece.number + 1);
        if (piece.kind == PIECE_PARAMETER)
            shape.parameters = MAX(shape.parameters, piece.number + 1);
    }
    return shape;
}

void template_fill(Buffer *out, Text template, const Filling filling)
{
    for (Piece piece; template_next(&template, &piece);)
        buffer_add_text(out, filling[piece.kind].bytes ? filling[piece.kind] : piece.source);
}

bool template_check_spelling(Text template, Error *error)
{
    for (Piece piece; template_next(&template, &piece);) {
        if (piece.kind != PIECE_UNKNOWN)
            continue;
        char *typed = text_copy(piece.source);
        Suggestion suggestion = {.typed = typed};
        for (PieceKind kind = PIECE_TEXT; kind < PIECE_BRACE; kind++) /* the rest are for seeds */
            suggestion_offer(&suggestion, words[kind]);
        fail(error, "unknown placeholder %s; did you mean %s? For plain braces, put a space inside",
             typed, suggestion.nearest);
        free(typed);
        return false;
    }
    return true;
}
