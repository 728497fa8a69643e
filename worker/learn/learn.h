/* What one run teaches about the calls that its program added: counts, signatures, hooks, and which
 * calls change their subject. */
#pragma once

#include "worker/corpus/state.h"
#include "worker/mutate/testcase.h"

/* The testcase must be concluded. The runner is for further experiments. */
void learn_from_testcase(FuzzState *state, Runner *runner, const Testcase *testcase, Rng *rng);

/* Of a call that succeeded, and whose types are true. */
void learn_signature(FuzzState *state, Attribute *attribute, const Program *program, Variable at,
                     bool has_coverage);
/* Asks for the attributes of a value's type, if nobody has. */
void learn_type(FuzzState *state, Runner *runner, const Program *program, Variable value);
/* Fails if the prelude names no global at all. */
bool learn_globals(FuzzState *state, Runner *runner, Error *error);
