/* Imports one unit of a seed: lowers it to the IR, checks that it still runs, analyses it once, and
 * publishes it if it reaches anything new. */
#pragma once

#include "worker/seed/annotated.h"
#include "worker/triage/dedup.h"

typedef enum {
    SEED_IMPORTED,
    SEED_NOTHING_NEW,
    SEED_CRASHED,
    /* The rest count as skipped. */
    SEED_RAISES, /* it is kept all the same if its edges are new, though as no parent */
    SEED_UNPARSABLE,
    SEED_TIMED_OUT,
    SEED_OUT_OF_MEMORY,
    SEED_EXITS,
    SEED_DENIED,
    SEED_TOO_LARGE,
    SEED_LOST,
    SEED_OUTCOME_COUNT,
} SeedOutcome;

typedef struct {
    SeedOutcome outcome;
    uint32_t start, end;     /* of the unit in its file */
    Text error;              /* the first line of the exception; it lasts until the next unit */
    size_t statements;       /* of what was imported */
    size_t typed_statements; /* that have something typed to mutate */
} SeedResult;

/* Fill in the first four fields before opening it. */
typedef struct {
    FuzzState *state;
    Runner *sanitized; /* NULL if the build has no such binary of its own */
    Dedup *dedup;
    TestShims *shims;

    Unit unit;
    Annotated annotated;
    Program program;
    uint32_t *new_edges; /* the edges that the unit's first run was the first to reach */
    Buffer error;
} SeedEvaluator;

/* Describes the literals' types, before a seed can add methods to them. */
void seed_evaluator_open(SeedEvaluator *evaluator);
SeedResult seed_evaluate(SeedEvaluator *evaluator, Split *split, size_t index);
void seed_evaluator_free(SeedEvaluator *evaluator);
