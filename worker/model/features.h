/* The techniques that a fuzzer can be told to do without, to measure what each is worth. */
#pragma once

#include "common/error.h"

typedef enum {
    TECHNIQUE_REFLECTION = 1 << 0, /* without it, only the language's own syntax is written */
    TECHNIQUE_COUNTS = 1 << 1,     /* every variable and attribute is as likely as the next */
    TECHNIQUE_SIGNATURES = 1 << 2, /* every call explores */
    TECHNIQUE_TYPES = 1 << 3,      /* only a new edge gets a program kept */
    TECHNIQUE_HOOKS = 1 << 4,
    TECHNIQUE_DICTIONARY = 1 << 5,
    TECHNIQUE_REPAIR = 1 << 6,
    TECHNIQUE_FORMS = 1 << 7,    /* of [forms], only the usual closure is left */
    TECHNIQUE_STEERING = 1 << 8, /* no mutator is held back for writing invalid programs */
} Technique;

/* A set of them. */
typedef unsigned Techniques;

/* Reads names with commas between. */
bool techniques_parse(Techniques *techniques, const char *list, Error *error);
