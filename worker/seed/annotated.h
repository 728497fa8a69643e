/* A unit on its way to the corpus: its program, and what the syntax tree said of each instruction.
 * map.c makes it, trace.c gives it the types that a run shows, recognize.c finds the operations
 * that the IR models, and infer.c adds the types of what did not run. */
#pragma once

#include "worker/corpus/state.h"
#include "worker/seed/split.h"

typedef enum {
    MARK_NONE,
    MARK_HARNESS,   /* a statement of the harness */
    MARK_PARAMETER, /* this and the next two are names that only say that they are live */
    MARK_BOUND,
    MARK_MAYBE_BOUND, /* inside the statement before, so only if that path was taken */
    MARK_DROPPED,
} Mark;

typedef struct {
    Mark kind;
    Opcode type;    /* the literal whose type it has by its syntax, or OPCODE_COUNT */
    Variable value; /* that a bound name gets, or NO_VARIABLE */
    Variable scope; /* the body that it is in, or NO_VARIABLE */
} Annotation;

typedef struct {
    const SeedConfig *seed_config;
    Knowledge *known;
    Program program;
    Annotation *annotations;
    Variable opening; /* the first instruction after the leading statements */
    Text *declared;   /* the names of the functions and methods in it */
} Annotated;

/* How much of the text becomes holes. */
typedef enum { DETAIL_FULL, DETAIL_CONSTANTS, DETAIL_NONE } Detail;

/* Replaces the annotated's program. Fails if it is too large. */
bool annotated_lower(Annotated *annotated, const Unit *unit, Detail detail);
/* Runs it, to learn what is live and the types of its values; and has new types described. */
void annotated_trace_types(Annotated *annotated, FuzzState *state);
void annotated_match_ops(Annotated *annotated);
void annotated_infer_types(Annotated *annotated);
/* Leaves out the names that turned out not to be live. */
void annotated_finish(const Annotated *annotated, Program *program);

/* The constant that a source text spells, or OPCODE_COUNT. Replaces `value` with its text. */
Opcode constant_read(const Annotated *annotated, Text source, Buffer *value);
/* With an empty name, the first of its kind. NULL if the type has none. */
const Attribute *type_find_attribute(const Type *type, Opcode opcode, Text name);
