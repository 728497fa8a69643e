/* Constraints on an attribute's arguments, which guide the guesses at new signatures. They are
 * built up from hints: single facts from a declaration, an error message, a string comparison or an
 * experiment. Every list here is bounded. */
#pragma once

#include "worker/model/signatures.h"

/* Where an object must be for a call to invoke its hook: the operand itself, or inside it. */
typedef enum { NO_CONTAINER, IN_ARRAY, IN_MAP } HookContainer;

/* A method that native code calls back on one of its operands, such as a conversion. */
typedef struct {
    Text name;
    int position;
    HookContainer container;
    TypeId result; /* what it returned when the call last succeeded */
    bool suffices; /* the call has succeeded with an object that had no other hook */
} Hook;

typedef struct Parameter {
    Text name;                  /* if it can be passed by keyword too */
    struct Parameter *namesake; /* the next in the ring of those that have its name */
    TypeId kept_type;           /* of its argument in the newest kept program, or UNKNOWN_TYPE */
    TypeId *expected;           /* declared, or named by an error */
    TypeId *refused;
    Text *strings;    /* that reached new code here, or that the interpreter looked for */
    uint64_t *kept;   /* hashes of those that reached new code */
    int64_t *numbers; /* that reached new code here, in a call that succeeded */
} Parameter;

enum { OUTPUTS_MAX = 8 };

/* The constraints of one attribute. {0} has none. */
typedef struct {
    Parameter parameters[SIGNATURE_ARGUMENTS_MAX];
    Parameter receiver; /* for its strings and numbers */
    Text *keywords;
    Text *outputs;   /* strings that it has returned */
    uint32_t *edges; /* some that it was the first to reach */
    Hook *hooks;
    bool wants_block;
    uint32_t arity_changes; /* how often hints have changed the attribute's arity */
} Constraints;

void constraints_free(Constraints *constraints);
void constraints_add_edge(Constraints *constraints, uint32_t edge);
void parameter_refuse(Parameter *parameter, TypeId type);
/* These two return whether the value was new and there was room for it. */
bool parameter_add_number(Parameter *parameter, int64_t number);
bool parameter_add_kept_string(Parameter *parameter, Text string);

static inline Parameter *constraints_parameter(Constraints *constraints, int position)
{
    return position == RECEIVER ? &constraints->receiver : &constraints->parameters[position];
}

static inline bool parameter_refuses(const Parameter *parameter, TypeId type)
{
    return array_contains(parameter->refused, type);
}

/* Why a call is on the learned deny list. */
typedef enum { DENIAL_NONE, DENIAL_EXITS, DENIAL_ABORTS, DENIAL_BLOCKS } Denial;

/* The comments give the hint's value. */
typedef enum {
    HINT_EXPECTS, /* the name of a type */
    HINT_ARITY,   /* "MIN MAX" */
    HINT_BLOCK,
    HINT_KEYWORD, /* its name */
    HINT_STRING,
    HINT_CHANGES, /* the type of the operand that the call mutated */
    HINT_EXITS,   /* this and the next two are in the order of Denial */
    HINT_ABORTS,
    HINT_BLOCKS,
    HINT_EXTENSION,
    HINT_RETURNS, /* a string */
    HINT_HOOK,    /* its name; this and the next two are in the order of HookContainer */
    HINT_ELEMENT_HOOK,
    HINT_KEY_HOOK,
    HINT_KIND_COUNT,
} HintKind;

typedef struct {
    HintKind kind;
    int position;
    Text value;
} Hint;

static inline Hint hint_of_denial(Denial denial)
{
    return (Hint){HINT_EXITS + (denial - DENIAL_EXITS), RECEIVER, NO_TEXT};
}

/* Returns true if the hint was new and there was room for it. */
bool hints_add(Model *model, Attribute *attribute, Hint hint);
/* Adds the hints in a parameter as reflection declares it, such as "key:String|Symbol". */
void hints_add_declared(Model *model, Attribute *attribute, int position, Text declaration);
Record hint_record(const Attribute *attribute, Hint hint);
void hints_add_record(Model *model, const HintRecord *record);
