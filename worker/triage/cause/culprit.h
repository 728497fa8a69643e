/* Finds the line that makes the state bad, by leaving out each in turn; and when that line runs, by
 * making it raise. */
#pragma once

#include "worker/triage/cause/trial.h"

typedef enum {
    CULPRIT_NONE,
    CULPRIT_STATEMENT,   /* at the top level of the set-up */
    CULPRIT_IN_BODY,     /* of which no more is known */
    CULPRIT_CONSTRUCTOR, /* in a body that runs during the set-up, or to make an operand */
    CULPRIT_CALLBACK,    /* in a body that runs during the last call */
} CulpritKind;

/* The texts lie in the trial's script. */
typedef struct {
    CulpritKind kind;
    Text line;
    Text header;  /* the line that opens its body, if it is in one */
    Text product; /* an expression for the value that a constructor makes */
} Culprit;

Culprit culprit_find(Trial *trial);
/* Sets `out` to the source less one of its lines. */
void source_without_line(const Trial *trial, Buffer *out, Text source, Text line);
