/* Slicing: selects a part of a program that is a valid program itself. */
#pragma once

#include "worker/program/builder.h"

/* Whether each instruction is kept. */
typedef bool Selection[INSTRUCTIONS_MAX];

/* Selects or deselects one instruction, with its body if it has one. */
void select_statement(const Program *program, Variable at, bool is_selected, Selection selection);

/* Selects a top-level statement and all that it depends on. With `history`, it also selects every
 * statement that may change those values, such as `a.shift` for the array `a`. */
void slice_backward(const Program *program, Variable at, bool history, Selection selection);

/* Selects all but a statement and whatever depends on it. */
void slice_without(const Program *program, Variable at, Selection selection);

/* Appends the selected instructions. A closure that loses its result returns nothing. */
void slice_copy(Builder *builder, const Program *program, const Selection selection,
                Renaming renaming);
