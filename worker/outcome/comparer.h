/* Runs both sides of a comparison, and decides whether a difference between them is a bug. It has
 * interpreters of its own, which start when they are first needed. Not thread-safe. */
#pragma once

#include "worker/exec/executor.h"
#include "worker/outcome/trace.h"

typedef struct Comparer Comparer;

/* The build and the language must outlive it. */
Comparer *comparer_new(const Build *build, const Language *language);
void comparer_free(Comparer *comparer);
const OutcomeRules *comparer_rules(const Comparer *comparer);
/* Why it can compare nothing any more, or NULL. */
const char *comparer_failure(const Comparer *comparer);
bool comparer_offers(const Comparer *comparer, ComparisonId comparison);
/* Whether the interpreter and each reference can record a value. */
bool comparer_check(Comparer *comparer, Error *error);
/* The executions since the last call. */
uint64_t comparer_take_execs(Comparer *comparer);

typedef struct {
    const TopStatement *statements;
    ComparisonId comparison;
    uint32_t milliseconds;
    /* Against another interpreter, it also blames a statement whose inputs it cannot see. */
    bool is_lenient;
} Question;

typedef struct {
    DifferenceKind kind;
    size_t statement;
    ptrdiff_t variable;     /* as in a Divergence */
    char *seen[SIDE_COUNT]; /* the same */
    char *error;            /* the whole message, if one side raised; else "" */
    char *operation;        /* the statement in outline, such as `String.center()` */
    uint64_t key;           /* of the operation */
    unsigned witnesses;     /* a bit for each of the build's references that says the expected */
} Difference;

/* Stands for the operation where two classes of error differ: the actual, and the expected. */
#define ERROR_PAIR_FORMAT "a call that raises %.*s for %.*s"

void difference_free(Difference *difference);

/* Runs each side once. Returns whether they differ at a statement that may be blamed for it: one
 * whose inputs are known and alike, and which is neither missing, nor unspecified, nor known to
 * vary. */
bool comparer_find(Comparer *comparer, Question question, Difference *difference);

typedef enum {
    MATCH_UNSETTLED, /* there was nothing to compare, or the outcomes differ */
    MATCH_SAME,
    MATCH_BLIND, /* a side hung or died, or no reference had an outcome */
} OutcomeMatch;

/* Of the last find. That it found nothing does not yet say that a bug is gone. */
OutcomeMatch comparer_last_match(const Comparer *comparer);
/* After a find: whether each side keeps to its outcome when all that should not matter is changed.
 * An operation whose result varies is never blamed again. */
bool comparer_confirm(Comparer *comparer, Question question, const Difference *difference);
/* The same in new processes, in which addresses and hashes are others. It is slow. */
bool comparer_confirm_anew(Comparer *comparer, Question question, const Difference *difference);
