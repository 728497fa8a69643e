/* Parts of a program that are programs themselves. */
#pragma once

#include "worker/program/builder.h"

/* Whether each instruction is kept. */
typedef bool Selection[INSTRUCTIONS_MAX];

/* Selects or deselects one instruction, with its body if it has one. */
void select_statement(const Program *program, Variable at, bool is_selected, Selection selection);

/* Selects a statement at the top level, and all that it needs. With `history`, that includes the
 * statements which act on those values, also after it: `a = big; a.shift` is not the `a` of
 * `a = big`. */
void slice_backward(const Program *program, Variable at, bool history, Selection selection);

/* Selects all but a statement and whatever depends on it. */
void slice_without(const Program *program, Variable at, Selection selection);

/* Appends the selected instructions. A closure that loses its result returns nothing. */
void slice_copy(Builder *builder, const Program *program, const Selection selection,
                Renaming renaming);
