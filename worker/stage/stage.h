/* Stages, as in AFL: techniques that work through several runs in a row, where a mutator writes one
 * program blindly. Each has a share of the time. To add one, list it in stages.c, and give it an
 * entry in the table of mutators, under which it is counted. */
#pragma once

#include "worker/mutate/testcase.h"
#include "worker/stage/planner.h"

typedef struct {
    const char *name; /* of its entry among the mutators */
    size_t state_size;
    /* Of the time that mutation takes. While it is 0, the stage does not run. */
    double (*share)(void *state, const Planner *planner);
    /* Does a piece of work of a few dozen runs, and plans programs. The state starts zeroed. */
    void (*plan)(void *state, Planner *planner);
    /* Optional: once the fuzzer has run them all. */
    void (*review)(void *state, Planner *planner);
    void (*close)(void *state); /* optional */
    /* Optional: is shown each mutant after its run. */
    void (*observe)(void *state, const Planner *planner, const Testcase *testcase);
} Stage;

extern const Stage SWEEP_STAGE, REENTRY_STAGE, RETRY_STAGE, SEQUENCE_STAGE, EXTREMES_STAGE,
    SUBSTITUTION_STAGE, COMPARISON_STAGE, PROTOCOL_STAGE, COROUTINE_STAGE, GRAMMAR_STAGE,
    RECOMPILE_STAGE;
