/* A script's outcome: the values that its notes recorded, and the class of its error. A trace has a
 * line with each note's number, and after it a line `KIND TEXT` for each of the note's values. The
 * text `?` stands for a value whose contents cannot be compared. */
#pragma once

#include "worker/outcome/spelling.h"

typedef struct {
    Buffer lines;
    bool has_raised;
    Buffer error; /* its first line */
} Trace;

void trace_free(Trace *trace);

/* In the order of a list: the first are the likeliest to be bugs. */
typedef enum {
    DIFFERENCE_NONE,
    DIFFERENCE_VALUE,
    DIFFERENCE_UNEXPECTED_ERROR,
    DIFFERENCE_MISSING_ERROR,
    DIFFERENCE_ERROR_CLASS,
    DIFFERENCE_SHAPE, /* one prints more often, or has a value that cannot be compared */
} DifferenceKind;

static inline bool side_raises(DifferenceKind kind, Side side)
{
    return kind == DIFFERENCE_ERROR_CLASS ||
           kind == (side == SIDE_ACTUAL ? DIFFERENCE_UNEXPECTED_ERROR : DIFFERENCE_MISSING_ERROR);
}

/* Its texts point into the traces. */
typedef struct {
    DifferenceKind kind;
    size_t statement;
    ptrdiff_t variable;    /* its place among the statement's; -1 for what is printed, or nothing */
    Text seen[SIDE_COUNT]; /* a value's line, or an error's class */
} Divergence;

/* The first place at which two outcomes differ. With `is_tolerant`, floats may differ in their last
 * digits, as those of two mathematical libraries do, and no value with a `?` in it is compared. */
Divergence traces_diverge(const Trace *expected, const Trace *actual, bool is_tolerant);
/* The line of a variable's value before a statement; empty if none was recorded. */
Text trace_value_before(const Trace *trace, const TopStatement *statements, size_t statement,
                        Text variable);

Text value_kind(Text line);
Text value_text(Text line);
/* The size of the float that a text starts with, or 0. A printer gives each an exponent: of ten, as
 * in `2.5e+00`, or of two, as in `5p-1`. */
size_t value_float(Text text, double *value);
