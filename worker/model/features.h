/* The switches of --without, for ablation studies. Each comment says what happens without it. */
#pragma once

#include "common/error.h"

typedef enum {
    FEATURE_REFLECTION = 1 << 0, /* only the language's own syntax is written */
    FEATURE_COUNTS = 1 << 1,     /* every variable and attribute is as likely as the next */
    FEATURE_SIGNATURES = 1 << 2, /* every call explores */
    FEATURE_TYPES = 1 << 3,      /* only a new edge gets a program kept */
    FEATURE_HOOKS = 1 << 4,
    FEATURE_DICTIONARY = 1 << 5,
    FEATURE_REPAIR = 1 << 6,
    FEATURE_FORMS = 1 << 7,       /* of [forms], only the usual closure is left */
    FEATURE_STEERING = 1 << 8,    /* no mutator is held back for writing invalid programs */
    FEATURE_RECENT = 1 << 9,      /* code that has changed lately gets no more time than the rest */
    FEATURE_ORACLES = 1 << 10,    /* only crashes and ASan's reports are looked for */
    FEATURE_SWEEP = 1 << 11,      /* callbacks disturb their operands only by chance */
    FEATURE_PROTOCOLS = 1 << 12,  /* no object plays a stream or the like */
    FEATURE_COROUTINES = 1 << 13, /* only forms write them */
    FEATURE_GRAMMAR = 1 << 14,    /* only forms and seeds bring syntax */
    FEATURE_FUSION = 1 << 15,     /* no two seeds are joined */
    FEATURE_SIBLINGS = 1 << 16,   /* a call that has never succeeded learns from no other */
    FEATURE_CONTENTS = 1 << 17,   /* objects are mostly those of the corpus, and so empty */
    FEATURE_NUMBERS = 1 << 18,    /* no number is chosen to fit a size or another number */
    FEATURE_COMPARISONS = 1 << 19, /* no constant comes from the machine code, and none is traced */
    FEATURE_STRINGS = 1 << 20,     /* strings are short, and only their bytes are edited */
    FEATURE_OUTPUTS = 1 << 21,     /* no string that a call returned is passed to another */
    FEATURE_SEEDS = 1 << 22,       /* the tests in the target's source are not imported */
    FEATURE_RETRY = 1 << 23,       /* no object is used again after a call on it has raised */
    FEATURE_REENTRY = 1 << 24,     /* only the sweep's own programs get its disturbances */
    FEATURE_SEQUENCES = 1 << 25,   /* an object gets only a few calls in a row */
    FEATURE_SUBSTITUTION = 1 << 26, /* an argument gets an odd type only by exploring */
} Feature;

/* A set of them. */
typedef unsigned Features;

/* Reads names with commas between. */
bool features_parse(Features *features, const char *list, Error *error);
