/* How one language writes the IR: a template for each opcode, and the glue, which is the [glue]
 * section of language.ini: the syntax between operations. The Language owns the texts. */
#pragma once

#include "common/text.h"
#include "worker/program/opcode.h"

typedef enum {
    GLUE_HEADER,   /* the first line of a script, if it needs one */
    GLUE_VARIABLE, /* {text}: its name */
    GLUE_READ,     /* the value of the variable {value}, where its name alone is not that */
    GLUE_COMMA,    /* before the space between two arguments */
    GLUE_DEFINE,   /* {variable} gets {value} */
    GLUE_DISCARD,  /* {value} as a statement */
    GLUE_GROUP,    /* {value} in parentheses */
    GLUE_PAIR,     /* {0} and {1} in a map */
    GLUE_RETURN,   /* {0} as the result of a closure */
    GLUE_EMPTY,    /* a body without statements, if that needs a word */
    GLUE_CAPTURES, /* {value}: the captures, if there are any */
    GLUE_CAPTURE,  /* {0}: one of them */
    GLUE_TRUE,
    GLUE_FALSE,
    GLUE_ESCAPE,      /* {text}: a byte of a string, as two hexadecimal digits */
    GLUE_PRELUDE,     /* the prelude, less its header, as part of a script; never empty */
    GLUE_REPEAT,      /* the string {0}, {1} times over */
    GLUE_CONCATENATE, /* the strings {0} and {1} */
    GLUE_COUNT,
} Glue;

typedef struct {
    Text templates[OPCODE_COUNT]; /* empty where the language lacks the operation */
    Text glue[GLUE_COUNT];
    Text escaped;        /* the printable characters that cannot stand for themselves in a string */
    bool names_subjects; /* a literal receiver, or a collection as a key, needs a variable */
} Syntax;

static inline bool syntax_has(const Syntax *syntax, Opcode opcode)
{
    return syntax->templates[opcode].size > 0;
}
