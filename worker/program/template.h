/* Templates: source text with placeholders in braces. A brace that does not enclose a lower-case
 * word or a number is ordinary text, so `{{args}}` and `{ x }` need no escapes. */
#pragma once

#include "common/error.h"
#include "common/text.h"

typedef enum {
    PIECE_SOURCE,
    PIECE_OPERAND,   /* {0}, {1}...; or {n0}, {n1}... for the name of its variable */
    PIECE_PARAMETER, /* {p0}, {p1}...: a variable that the statement binds for its body */
    PIECE_TEXT,      /* {text}: the instruction's name, operator or literal */
    PIECE_ARGUMENTS, /* {args}: the operands after the receiver, between commas */
    PIECE_MORE,      /* {more}: the same, with a comma before each */
    PIECE_VARIABLE,  /* {variable}: the one being defined */
    PIECE_VALUE,     /* {value}: what a wrapping template wraps */
    PIECE_BODY,      /* {body}, alone on its line */
    PIECE_CAPTURES,  /* {captures}: the outer variables that the body uses */
    PIECE_BRACE,     /* {brace}: an opening one that would otherwise begin a placeholder */
    PIECE_NEWLINE,   /* {newline}: one that no indentation follows, as inside a string */
    PIECE_UNKNOWN,
} PieceKind;

typedef struct {
    PieceKind kind;
    Text source;   /* as written */
    size_t number; /* of an operand or a parameter */
} Piece;

/* Takes the next piece off the front of `rest`. Returns false at the end. */
bool template_next(Text *rest, Piece *piece);

static inline bool piece_names_operand(const Piece *piece)
{
    return piece->kind == PIECE_OPERAND && piece->source.bytes[1] == 'n';
}

/* The size of the placeholder that a text starts with, or 0. The text must not be empty. */
size_t template_placeholder_size(Text text);
/* Whether it has {variable}, and so is a whole statement. */
bool template_defines_variable(Text template);

typedef struct {
    unsigned kinds; /* a bit for each kind of piece that it has */
    size_t operands;
    size_t parameters;
    size_t bodies;
} TemplateShape;

TemplateShape template_shape(Text template);

static inline bool template_has(TemplateShape shape, PieceKind kind)
{
    return (shape.kinds & 1U << kind) != 0;
}

/* The text for each kind of placeholder. Those that are left out stay as they are. */
typedef Text Filling[PIECE_UNKNOWN + 1];
void template_fill(Buffer *out, Text template, const Filling filling);

/* Fails on a placeholder that does not exist, and suggests the nearest. */
bool template_check_spelling(Text template, Error *error);
