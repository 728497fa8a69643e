/* What a statement does and what it is given, as far as its text and a trace tell. */
#pragma once

#include "worker/outcome/trace.h"

enum { OPERATION_NAME_SIZE = 64 };

typedef struct {
    /* Its first line without literals and without what is in brackets. The first variable is named
     * by its kind, and any other operand is `_`: `String.center()`, `Integer << _`. */
    char name[OPERATION_NAME_SIZE];
    uint64_t key;   /* of the name and of every other word in it */
    bool has_input; /* a literal, or a variable whose value the trace shows */
    bool has_opaque_subject, has_opaque_argument;
    bool has_unspecified_input; /* one that the rules name */
} Operation;

Operation operation_of(const OutcomeRules *rules, const TopStatement *statements, size_t index,
                       const Trace *trace);
