/* Decides whether to keep a program (Reflecta 4.3). The corpus takes one that reaches a new edge,
 * or that ends cleanly with a value of a new type. It is minimized, and confirmed from a clean
 * state. */
#pragma once

#include "worker/corpus/state.h"
#include "worker/exec/runner.h"

typedef struct {
    uint32_t key; /* an edge */
    uint32_t value;
} FlakyEdge;

/* {0} but for the first two fields is an evaluator. */
typedef struct {
    FuzzState *state;
    Runner *runner;
    Program candidate;
    Program program;        /* the one that was last kept */
    FlakyEdge *flaky_edges; /* a hash map: how often an edge did not come again */
} Evaluator;

typedef struct {
    bool is_kept;
    uint32_t new_edges;
    ProgramRecord record; /* of a kept program, for the caller to publish */
} Evaluation;

/* `typed` is a growable array of the new calls whose results' types the run has told. */
Evaluation evaluate_program(Evaluator *evaluator, const Program *program, const Run *run,
                            const Variable *new_results);
void evaluator_free(Evaluator *evaluator);

/* Its id, its encoding and its types. */
ProgramRecord program_record(const Knowledge *known, const Program *program);
/* Adds the source, the edges, the time and `raises`. */
void program_record_add_run(ProgramRecord *record, const Run *run);
