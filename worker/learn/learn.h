/* Learning: turns runs into records for the model and the corpus, and publishes them. Each kind of
 * evidence has a file. Further experiments run on the state's runner. */
#pragma once

#include "worker/corpus/evaluate.h"
#include "worker/mutate/testcase.h"

/* learn.c */

/* Comes first: calibrates the language, pulls what the campaign knows, and lists the globals. */
bool learn_interpreter(FuzzState *state, Error *error);
/* Learns all that a testcase's run shows, and publishes its program if the evaluator keeps it. */
Evaluation learn_from_testcase(Evaluator *evaluator, Testcase *testcase, Rng *rng);

/* signatures.c */

/* The call must have succeeded, and the program must have the types that a run showed. */
void learn_signature(FuzzState *state, Attribute *attribute, const Program *program, Variable at,
                     bool has_coverage);
/* The same, if the testcase's run shows that much of the call. */
void learn_signature_of_call(FuzzState *state, const Testcase *testcase, const Call *call);

/* deny.c: for a run that exited or blocked. */
void learn_denials(FuzzState *state, const Testcase *testcase, Rng *rng);

/* errors.c */
void learn_from_error(FuzzState *state, const Program *program, const Call *call, const Run *run);

/* extension.c: for a program that was kept, and reaches an edge of the extension module. */
void learn_extension_names(FuzzState *state, const Program *program);

/* cmplog.c: the run must not be the runner's own. */
void learn_from_comparisons(FuzzState *state, const Program *program, const Run *run);
/* Remembers a word that the interpreter has shown it wants as this argument. */
enum { WORD_SIZE_MAX = 32 };
void learn_string(FuzzState *state, Attribute *attribute, int position, Text string);

/* hooks.c: for a mutant that has a probe, and for one that passes hooks. */
void learn_from_probe(FuzzState *state, const Testcase *testcase);
void learn_from_hooks(FuzzState *state, const Testcase *testcase);

/* outputs.c: for a program that was kept, and runs to its end. */
void learn_output(FuzzState *state, const Program *program);

/* side_effects.c: for a call that succeeded. */
void learn_side_effect(FuzzState *state, const Program *program, const Call *call, Rng *rng);
