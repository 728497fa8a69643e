/* Reflection: asks the prelude which globals there are and which attributes a type has, and reads
 * its answers (docs/languages.md). */
#pragma once

#include "worker/corpus/state.h"

/* Fails if the prelude names no global at all. */
bool reflect_globals(FuzzState *state, Error *error);
/* Publishes the attributes of a value's type, if nobody has. */
void reflect_type(FuzzState *state, const Program *program, Variable value);

/* Asks for a value's attributes, or for their outline if the interpreter does not survive that. */
const Run *reflect_describe(Runner *runner, const Program *program, Variable value);
/* The answer is untrusted. Lines that are not attributes are passed over. */
Record description_record(const char *type_name, Text answer);
