/* Gives one fuzz thread's stages their turns. */
#pragma once

#include "worker/mutate/testcase.h"
#include "worker/stage/planner.h"

typedef struct Stages Stages;

/* All that it is given must outlive it. */
Stages *stages_new(FuzzState *state, Rng *rng);
void stages_free(Stages *stages);

/* Earns each its share of this much mutation. */
void stages_credit(Stages *stages, uint64_t microseconds);
/* Shows them a mutant that has been run and concluded. */
void stages_observe(Stages *stages, const Testcase *testcase);

typedef struct {
    const Mutator *mutator;   /* that it is counted under; NULL if no stage is due */
    PlannedProgram *programs; /* growable, and the stages' own; the caller fills in how they went */
} Plan;

/* Lets a stage that is due plan. `milliseconds` is the time limit of a trial. */
Plan stages_plan(Stages *stages, uint32_t milliseconds);
/* Ends the turn. The stage is charged for its planning and for `microseconds`, the time of its
 * programs, but not for minimizing what they found. */
void stages_review(Stages *stages, uint64_t microseconds);
