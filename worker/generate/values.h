/* Values of a wanted type: a variable in scope, a new literal or call, or a transplant from the
 * corpus (Reflecta 4.2). None of these fails: where the type cannot be had, the value is of
 * another. The parameter that a value is for may be NULL. */
#pragma once

#include "worker/generate/generator.h"

Variable make_value(Author *author, TypeId type, const Parameter *parameter);
/* A type to try, and none that the parameter has refused if that can be helped. */
TypeId pick_any_type(Author *author, const Parameter *parameter);
bool can_make(const Author *author, TypeId type);

Variable make_any_literal(Author *author);
Variable make_small_integer(Author *author, int value);
/* Appends a scalar whose text is the author's. */
Variable add_literal(Author *author, Opcode opcode);
/* Replaces the author's text with that of a new scalar. */
void write_literal(Author *author, Opcode opcode, const Parameter *parameter);
/* Appends an array, a map or a range. */
Variable add_collection(Author *author, Opcode opcode, const Variable *operands, size_t count);

/* A longer copy of a string or an array literal, which no interpreter keeps inline. Any other value
 * is returned as it is. */
Variable make_longer(Author *author, Variable value);

/* NO_VARIABLE if none is in scope. */
Variable pick_visible(Author *author, TypeId type);
Variable pick_any_visible(Author *author);
