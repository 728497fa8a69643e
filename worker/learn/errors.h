/* What an interpreter lets slip about the arguments that it wants: in its errors, and in the
 * strings that it compares them with. */
#pragma once

#include "worker/corpus/state.h"
#include "worker/generate/mutant.h"

/* Narrows what the call's attribute is next explored with. */
void learn_from_error(FuzzState *state, const Program *program, const Call *call, const Run *run);
/* The call was given an object with this hook, and may have asked it for another method. */
void learn_missing_hook(FuzzState *state, Attribute *attribute, Hook given, const Run *run);
void learn_from_comparisons(FuzzState *state, const Program *program, const Run *run);
