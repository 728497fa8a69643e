/* Values of a wanted type: a variable in scope, a new literal or call, or a splice from the
 * corpus (Reflecta 4.2). None of these fails: where the type cannot be had, the value is of
 * another. The parameter that a value is for may be NULL. */
#pragma once

#include "worker/generate/generator.h"

Variable make_value(Generator *generator, TypeId type, const Parameter *parameter);
/* A type to try, and none that the parameter has refused if that can be helped. */
TypeId pick_any_type(Generator *generator, const Parameter *parameter);
bool can_make(const Generator *generator, TypeId type);

Variable make_any_literal(Generator *generator);
Variable make_small_integer(Generator *generator, int value);
/* Appends a scalar whose text is the generator's. */
Variable add_literal(Generator *generator, Opcode opcode);
/* Replaces the generator's text with that of a new scalar. */
void write_literal(Generator *generator, Opcode opcode, const Parameter *parameter);
/* Appends an array, a map or a range. */
Variable add_collection(Generator *generator, Opcode opcode, const Variable *operands,
                        size_t count);

/* A longer copy of a string or an array literal, which no interpreter keeps inline. Any other value
 * is returned as it is. */
Variable make_longer(Generator *generator, Variable value);

/* NO_VARIABLE if none is in scope. */
Variable pick_visible(Generator *generator, TypeId type);
Variable pick_any_visible(Generator *generator);
