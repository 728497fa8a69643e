/* What one run teaches about the calls that its program added: counts, signatures, hooks, and which
 * calls change their subject. */
#pragma once

#include "worker/corpus/state.h"
#include "worker/mutate/testcase.h"

/* The trial must be concluded. The lab is for further experiments. */
void learn_from_trial(Library *library, Lab *lab, const Trial *trial, Rng *rng);

/* Of a call that succeeded, and whose types are true. */
void learn_signature(Library *library, Attribute *attribute, const Program *program, Variable at,
                     bool is_fruitful);
/* Asks for the attributes of a value's type, if nobody has. */
void learn_type(Library *library, Lab *lab, const Program *program, Variable value);
/* Fails if the prelude names no global at all. */
bool learn_globals(Library *library, Lab *lab, Error *error);
