/* A walk through the corpus, for the stages that vary each of its programs in a few fixed ways.
 * Threads begin at different places. {0} is a walk. */
#pragma once

#include "worker/stage/planner.h"

typedef struct {
    uint64_t position;
    Program parent; /* a copy, since a full corpus reuses its entries */
} Walk;

/* Moves on to the next parent, and allows for its time. Returns false if that is of no use. */
bool walk_step(Walk *walk, Planner *planner);
/* The same, with a program off the way, which may be NULL. */
bool walk_visit(Walk *walk, Planner *planner, const CorpusEntry *entry);
/* As a stage's `close`. */
void walk_free(void *walk);

/* A minimized program was kept for its last call, and a seed for any of them. NO_VARIABLE if it has
 * none with an operand. */
Variable pick_kept_call(Planner *planner, const Program *parent);
/* The last call of a kept program that raises, with the types of its operands, of which there are
 * some. NULL if that one does not suit. */
Attribute *pick_failed_call(Planner *planner, Signature *types);
/* Goes on copying the parent into the planner's program. */
void copy_until(Generator *generator, const Program *parent, Variable end);
