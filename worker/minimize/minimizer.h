/* Makes a script smaller for as long as it passes a test, such as "still crashes in this bucket".
 * The owner gives the test; a strategy proposes the candidates. */
#pragma once

#include "worker/language/parser.h"
#include "worker/language/rewrite.h"
#include "worker/program/program.h"
#include "worker/program/syntax.h"

typedef struct {
    Text script;
    const Program *program; /* that the script was lifted from, or NULL */
} Candidate;

typedef enum {
    TEST_FAILS,
    TEST_PASSES,
    TEST_GIVES_UP, /* it ends the minimization, for lack of time for instance */
} TestResult;

typedef TestResult CandidateTest(void *context, Candidate candidate);

/* Fill in the test and its context; for a strategy that works on text, the script too. */
typedef struct {
    CandidateTest *test;
    void *context;
    Buffer script; /* the smallest that has passed */
    bool has_given_up;
    struct {
        uint64_t key;
    } * failed; /* a hash set, so that no script is tested twice */
} Minimizer;

/* For a strategy. A candidate that passes becomes the minimizer's script, so it must not point into
 * that. */
bool minimizer_try(Minimizer *minimizer, Candidate candidate);
void minimizer_free(Minimizer *minimizer);

typedef enum {
    EFFORT_QUICK,    /* drops the statements whose values nothing uses */
    EFFORT_MODERATE, /* also arguments and elements */
    EFFORT_THOROUGH, /* also the calls between, control flow and long constants */
} Effort;

/* ir.c: minimizes the program in place. Every candidate is a valid program. */
void minimize_by_ir(Minimizer *minimizer, Program *program, const Syntax *syntax, Effort effort);
/* ast.c: drops statements and arguments, and puts a part of an expression or a statement in the
 * place of the whole. It goes by lines too. */
void minimize_by_ast(Minimizer *minimizer, Parser *parser);
/* lines.c: drops lines, blocks, and statements between semicolons, in any language. */
void minimize_by_lines(Minimizer *minimizer);

/* The rest make a script plainer, and not always shorter. Their time grows with the square of its
 * size. */
enum { PLAINER_SCRIPT_SIZE_MAX = 16 * 1024 };

/* rewrites.c: tries a language's rewrites until none is left that passes. */
void minimize_by_rewrites(Minimizer *minimizer, const Rewrite *rewrites);
/* tokens.c: makes numbers small and round, and strings plain. */
void minimize_literals(Minimizer *minimizer);
/* tokens.c: numbers the variables of each type from 1, in a script lifted from the program. */
void minimize_names(Minimizer *minimizer, const Program *program);
