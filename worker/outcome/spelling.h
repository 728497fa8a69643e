/* Writes a script's statements in the two ways that a comparison sets against each other. */
#pragma once

#include "worker/outcome/statements.h"

typedef enum {
    COMPARE_VARIABLES, /* a constant, and the same value from a call */
    COMPARE_HELD,      /* a value, and an equal one that is held differently */
    COMPARE_METHOD,    /* an operator, and the call of its method */
    COMPARE_CONSTANTS, /* a small function, and one with hundreds of constants */
    COMPARE_LOCALS,    /* or of locals */
    COMPARE_HOT,       /* a function's first call, and a late one */
    COMPARE_OPTIMIZER, /* a late call without the optimizer, and with it */
    COMPARE_AGAINST,   /* another interpreter, and this one */
    COMPARISON_COUNT,
} ComparisonId;

typedef enum { SIDE_EXPECTED, SIDE_ACTUAL, SIDE_COUNT } Side;

typedef struct {
    const char *name; /* the site in a reproducer's options */
    /* For a report, how each side runs the statements. */
    const char *manners[SIDE_COUNT];
    Side rewritten; /* the side that differs more from the script itself */
    bool is_in_function, is_hot;
} Comparison;

extern const Comparison COMPARISONS[COMPARISON_COUNT];

/* Whether the language has what the comparison takes. */
bool comparison_is_spelled(const OutcomeRules *rules, ComparisonId comparison);

typedef struct {
    ComparisonId comparison;
    Side side;
    /* Ways other than 0 differ in what must not matter: line numbers, addresses, when garbage is
     * collected, and how strongly the side is rewritten. */
    unsigned way;
    size_t count;     /* of the statements, from the first */
    bool is_repeated; /* it runs several times over, whatever the comparison */
    /* With `ending`, which comes after the statements, the script records nothing and so needs no
     * printer. */
    bool is_plain;
    Text ending;
    Text around_last; /* optional: a template with the last statement as its {body} */
    bool has_printer; /* a plain script that brings its own */
} Spelling;

/* Replaces the script. Returns false if the comparison has changed nothing in the statements. */
bool spell(const OutcomeRules *rules, const TopStatement *statements, Spelling spelling,
           Buffer *script);

/* Appends a template, with these for {value} and {text}. */
void spell_template(Buffer *out, Text template, Text value, Text text);
/* Appends an expression for a variable's value. */
void spell_variable(const OutcomeRules *rules, Text name, Buffer *out);
/* Appends a template with these for {0} and {1}, and the operator for {text}. */
void spell_operation(Buffer *out, Text template, Text operator, const Text * operands);

/* The numbers of the notes in a trace. Each turn starts with 0. */
static inline size_t note_of_print(size_t statement)
{
    return 2 * statement + 1;
}

static inline size_t note_after(size_t statement)
{
    return 2 * statement + 2;
}
