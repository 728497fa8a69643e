/* Lifting, as in Fuzzilli: writes a program as a script, with the templates of some language. */
#pragma once

#include "worker/program/layout.h"

typedef struct {
    const Syntax *syntax;
    Style style;
    /* Optional: names variables after their types, not v0, v1... */
    const char *(*type_name)(const void *context, TypeId type);
    const void *context;

    /* These describe the program that was lifted last. */
    Layout layout;
    uint32_t lines[INSTRUCTIONS_MAX]; /* where each statement begins; 0 for what is inline */
} Lifter;

/* Replaces the script. A program that has outgrown INSTRUCTIONS_MAX is written as an empty one. */
void lift_program(Lifter *lifter, const Program *program, Buffer *script);

/* Appends a query: a template whose operands and {args} are values of the program lifted last. */
void lift_about(Lifter *lifter, const Program *program, Text template, const Variable *values,
                size_t count, Buffer *source);

/* The statement at the top level that spans a line, or NO_VARIABLE. `lines` is a lifter's. */
Variable lift_statement_at(const Program *program, const uint32_t *lines, int line);
