/* A seed's unit on its way to the corpus: its program, with what the syntax tree said of each
 * instruction. The functions below are its steps, in order. */
#pragma once

#include "worker/corpus/state.h"
#include "worker/seed/split.h"

typedef enum {
    MARK_NONE,
    MARK_HARNESS,   /* a statement of the test harness, which is not mutated */
    MARK_PARAMETER, /* this and the next two are OP_NAMEs that only mark a variable as live */
    MARK_BOUND,
    MARK_MAYBE_BOUND, /* bound in a branch of the statement before, which may not have run */
    MARK_DROPPED,
} Mark;

typedef struct {
    Mark kind;
    Opcode type;    /* the literal whose type it has by its syntax, or OPCODE_COUNT */
    Variable value; /* that a bound name gets, or NO_VARIABLE */
    Variable scope; /* the body that it is in, or NO_VARIABLE */
} Annotation;

typedef struct {
    const SeedConfig *seeds;
    Model *model;
    const Syntax *syntax;
    Program program;
    Annotation *annotations;
    Variable opening; /* the first instruction after the leading statements */
    Text *declared;   /* the names of the functions and methods in it */
} Annotated;

/* How much of the text becomes holes. */
typedef enum { DETAIL_FULL, DETAIL_CONSTANTS, DETAIL_NONE } Detail;

/* lower.c: replaces the program by the unit's. Fails if it is too large. */
bool annotated_lower(Annotated *annotated, const Unit *unit, Detail detail);
/* dynamic_types.c: runs it to learn the live variables and the types, and describes new types. */
void annotated_trace_types(Annotated *annotated, FuzzState *state);
/* match_ops.c: turns the fragments that spell one of the IR's operations into that operation. */
void annotated_match_ops(Annotated *annotated);
/* static_types.c: infers the types of what did not run. */
void annotated_infer_types(Annotated *annotated);
/* Copies the program, without the names that turned out not to be live. */
void annotated_finish(const Annotated *annotated, Program *program);

/* The constant that a source text spells, or OPCODE_COUNT. Replaces `value` with its text. */
Opcode constant_read(const Annotated *annotated, Text source, Buffer *value);
/* An empty name matches any attribute with the opcode. NULL if the type has none. */
const Attribute *type_find_attribute(const Type *type, Opcode opcode, Text name);
