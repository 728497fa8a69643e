/* The operations of the IR. None belongs to a language: a language gives each one a template, or
 * leaves it out. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/text.h"

/* The comments give the text, then the operands. The numbers are part of the encoding. */
typedef enum {
    OP_INTEGER,         /* decimal digits */
    OP_BIG_INTEGER,     /* the same, in a type of its own or past 64 bits */
    OP_FLOAT,           /* a finite decimal */
    OP_STRING,          /* any bytes */
    OP_BYTES,           /* any bytes */
    OP_SYMBOL,          /* any bytes */
    OP_BOOLEAN,         /* "true" or "false" */
    OP_NIL,             /* - */
    OP_GLOBAL,          /* name */
    OP_MODULE,          /* name, to import */
    OP_ARRAY,           /* -; elements */
    OP_MAP,             /* -; keys and values in turn */
    OP_RANGE,           /* -; first, last */
    OP_PROPERTY,        /* name; receiver */
    OP_CONSTANT,        /* name; class */
    OP_SETTER,          /* name; receiver, value */
    OP_METHOD,          /* name; receiver, arguments */
    OP_STATIC_METHOD,   /* name; class, arguments */
    OP_CONSTRUCTOR,     /* any name; class, arguments */
    OP_CALL,            /* any name; callable, arguments */
    OP_BORROWED_METHOD, /* name; a value that has it, another receiver, arguments */
    OP_FUNCTION,        /* name; arguments */
    OP_INDEX,           /* -; container, key */
    OP_SET_INDEX,       /* -; container, key, value */
    OP_UNARY,           /* operator; value */
    OP_BINARY,          /* operator; left, right */
    OP_COMPARE,         /* operator; left, right */
    OP_TERNARY,         /* -; condition, then, else */
    OP_REASSIGN,        /* -; variable, value */
    OP_UPDATE,          /* operator; variable, value */
    OP_DUP,             /* -; value */
    OP_EVAL,            /* -; source */
    OP_PRINT,           /* -; value */
    OP_SPLAT,           /* -; sequence */
    OP_KEYWORD,         /* name; value */
    OP_BLOCK_ARGUMENT,  /* -; closure */
    OP_HOOK,            /* name of the method that calls the closure; closure */
    OP_SUBCLASS_HOOK,   /* the same, making a class; closure, parent class */
    OP_FURTHER_HOOK,    /* the same, added to those of a hook; closure, hook */
    OP_EXPRESSION,      /* a template; its holes */
    OP_STATEMENT,       /* a template; its holes */
    OP_CONTROL,         /* a template with a body; its holes */
    OP_CLOSURE,         /* a template with a body; its holes */
    OP_PARAMETER,       /* - */
    OP_END,             /* -; what a closure returns, if anything */
    /* The parts of a seed, which keeps its own names and its own order of evaluation. */
    OP_SOURCE,      /* a statement's template; its holes */
    OP_FRAGMENT,    /* an expression's template; its holes */
    OP_NAME,        /* a template of a variable that is live here. Unused, it writes nothing. */
    OP_BODY,        /* a template with a body, which fills a hole */
    OP_CLOSED_BODY, /* the same, where the variables around it are out of reach */
    OP_UNCALLED,    /* name of the function that the last statement declared; writes nothing */
    OPCODE_COUNT,
} Opcode;

typedef enum {
    HAS_VALUE = 1 << 0,
    IS_LITERAL = 1 << 1,     /* its text alone gives its value and its type */
    IS_IMMUTABLE = 1 << 2,   /* it may be inlined at each of its uses */
    HAS_RECEIVER = 1 << 3,   /* operand 0 is what reflection found the attribute on */
    HAS_ARGUMENTS = 1 << 4,  /* it takes any number of them, IS_PASSING ones too */
    IS_PASSING = 1 << 5,     /* a way to pass an argument, and not a value */
    OPENS_BODY = 1 << 6,     /* OP_PARAMETERs follow, then a body, then OP_END */
    ASSIGNS = 1 << 7,        /* operand 0 must be written as a variable */
    IS_TEMPLATE = 1 << 8,    /* its text is its template */
    NEEDS_GROUPING = 1 << 9, /* within an expression it goes in parentheses */
    REBINDS = 1 << 10,       /* operand 0 names another value afterwards */
    IS_VERBATIM = 1 << 11,   /* part of a seed: operands with no other user are inlined */
    MAKES_HOOK = 1 << 12,    /* operand 0 is a closure, which a new method calls by name */
} OpcodeTrait;

typedef enum { TEXT_NONE, TEXT_INTEGER, TEXT_FLOAT, TEXT_BOOLEAN, TEXT_NAME, TEXT_BYTES } TextKind;

enum { OPERANDS_MAX = 255 };

typedef struct {
    const char *name; /* as language files, reflection and records spell it */
    TextKind text;
    uint8_t min_operands;
    uint8_t max_operands;
    unsigned traits;
} OpcodeInfo;

extern const OpcodeInfo opcodes[OPCODE_COUNT];

static inline bool opcode_is(Opcode opcode, unsigned traits)
{
    return (opcodes[opcode].traits & traits) != 0;
}

/* OPCODE_COUNT if there is none of that name. */
Opcode opcode_named(Text name);
