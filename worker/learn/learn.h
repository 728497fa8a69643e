/* What one run teaches about the calls that its program added: signatures, counts, callbacks, and
 * which calls change their subject. */
#pragma once

#include "worker/corpus/evaluate.h"
#include "worker/mutate/testcase.h"

/* What a testcase brought to the corpus. */
typedef struct {
    bool is_kept;
    uint32_t edges;
    uint32_t types;
} Gain;

/* Learns from a testcase that has run, and publishes its program if the evaluator keeps it. The
 * evaluator's runner serves for further experiments. */
Gain learn_from_testcase(Evaluator *evaluator, Testcase *testcase, Rng *rng);

/* Of a call that succeeded, and whose types are true. */
void learn_signature(FuzzState *state, Attribute *attribute, const Program *program, Variable at,
                     bool has_coverage);
