/* Decides whether to keep a program (Reflecta 4.3). The corpus takes one that reaches a new edge,
 * or that ends cleanly with a value of a new type. The program is minimized first, and what is new
 * about it must show again in a fresh interpreter.
 *
 * Where scripts share a restore, a candidate's run costs many times what a fuzzed program's does if
 * it needs a restore to itself. Minimizing is then rationed, and while finds come faster than that
 * allows, they are kept as they are. */
#pragma once

#include "worker/corpus/state.h"

/* Fill in the state, and leave the rest zero. */
typedef struct {
    FuzzState *state;
    Program candidate;
    Program program; /* the one that was last kept */
    struct {
        uint32_t key;
        uint32_t value;
    } * flaky_edges; /* how often each edge has failed to show again */
    bool is_rationed;
    double ration; /* how many more candidates may have a restore of their own */
} Evaluator;

typedef struct {
    bool is_kept;
    uint32_t new_edges;
    uint32_t new_types; /* left at 0 here: learn_from_testcase() counts them */
    uint64_t kept_id;
} Evaluation;

/* `new_results` is a growable array of the added calls whose types the run has shown. If the
 * program is kept, fills in a record for the caller to publish. */
Evaluation evaluate_program(Evaluator *evaluator, const Program *program, const Run *run,
                            const Variable *new_results, ProgramRecord *record);
void evaluator_free(Evaluator *evaluator);

/* A record with the program's id, encoding and types. */
ProgramRecord program_record(const Model *model, const Program *program);
/* Adds the source, the edges, the time and `raises`. */
void program_record_add_run(ProgramRecord *record, const Run *run);
