/* What joins the corpus (Reflecta 4.3): a program that reaches a new edge, or that ends cleanly
 * with a value of a new type. It is minimized, and confirmed from a clean state. */
#pragma once

#include "worker/corpus/state.h"
#include "worker/mutate/testcase.h"

typedef struct {
    uint32_t key; /* an edge */
    uint32_t value;
} EdgeMisses;

/* {0} but for the first two fields is an evaluator. */
typedef struct {
    FuzzState *state;
    Runner *runner;
    Program candidate;
    Program program;    /* the one that was last kept */
    EdgeMisses *misses; /* a hash map: how often an edge did not come again */
} Evaluator;

typedef struct {
    bool is_kept;
    uint32_t edges;
    uint32_t types;
} Gain;

Gain evaluate_testcase(Evaluator *evaluator, const Testcase *testcase);
/* Of a program and its run, for the caller to publish. */
ProgramRecord program_record(const Knowledge *known, const Program *program, const Run *run);
void evaluator_free(Evaluator *evaluator);
