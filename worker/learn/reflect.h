/* Reflection: queries the prelude for the globals and for the attributes of a type, and parses its
 * replies. docs/reference/languages.md has their format. */
#pragma once

#include "worker/corpus/state.h"

/* Fails if the prelude names no global at all. */
bool reflect_globals(FuzzState *state, Error *error);
/* Publishes the attributes of a value's type, unless the type is described already. */
void reflect_type(FuzzState *state, const Program *program, Variable value);

/* Queries a value's attributes, or their outline if that crashes or hangs the interpreter. */
const Run *reflect_describe(Runner *runner, const Program *program, Variable value);
/* Parses a reply, which is untrusted. Lines that are not attributes are ignored. */
Record description_record(const char *type_name, Text answer);
