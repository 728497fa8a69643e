/* Takes one unit of a seed to the corpus: maps it, checks that it still runs, analyses it once, and
 * publishes it if it reaches anything new. */
#pragma once

#include "worker/seed/annotated.h"
#include "worker/triage/dedup.h"

typedef enum {
    VERDICT_IMPORTED,
    VERDICT_NOTHING_NEW,
    VERDICT_CRASHED,
    /* The rest count as skipped. */
    VERDICT_RAISES, /* it is kept all the same if its edges are new, though never mutated */
    VERDICT_UNPARSABLE,
    VERDICT_SLOW,
    VERDICT_GREEDY,
    VERDICT_EXITS,
    VERDICT_DENIED,
    VERDICT_TOO_LARGE,
    VERDICT_LOST,
    VERDICT_COUNT,
} Verdict;

typedef struct {
    Verdict verdict;
    uint32_t start, end;     /* of the unit in its file */
    Text error;              /* the first line of the exception; it lasts until the next unit */
    size_t statements;       /* of what was imported */
    size_t typed_statements; /* that have something typed to mutate */
} Admission;

/* Fill in the first five fields before opening it. */
typedef struct {
    FuzzState *state;
    Runner *runner;
    Runner *sanitized; /* NULL if the build has no such binary of its own */
    Dedup *dedup;
    TestShims *shims;

    Unit unit;
    Annotated annotated;
    Program program;
    uint32_t *news; /* the edges that the unit's first run was the first to reach */
    Buffer error;
} SeedEvaluator;

/* Has the literals' types described, before a seed can add methods to them. */
void seed_evaluator_open(SeedEvaluator *evaluator);
Admission seed_evaluate(SeedEvaluator *evaluator, Split *split, size_t index);
void seed_evaluator_free(SeedEvaluator *evaluator);
