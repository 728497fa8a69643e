/* What an interpreter lets slip about the arguments that it wants: in its errors, and in the
 * strings that it compares them with. */
#pragma once

#include "worker/corpus/state.h"
#include "worker/generate/mutant.h"

/* Narrows what the call's attribute is next explored with. */
void clues_read_error(Library *library, const Program *program, const Call *call, const Run *run);
/* The call was given an object with this hook, and may have asked it for another method. */
void clues_read_missing_hook(Library *library, Attribute *attribute, Hook given, const Run *run);
void clues_read_comparisons(Library *library, const Program *program, const Run *run);
