/* One crash's script, and the ways to run variations of it. Only for this folder. */
#pragma once

#include "worker/oracle/replay.h"
#include "worker/triage/cause/source.h"

typedef struct {
    Replayer *replayer;
    Executor *fast; /* with the prelude */
    const Language *language;
    const CrashRecord *crash;
    Text script;      /* up to the end of the statement that crashes */
    Text setup, last; /* its two parts */
    bool shows_on_fast;
    uint64_t deadline; /* by clock_microseconds() */
    bool is_cut_short; /* by that or a stop, so that nothing may be concluded */
    uint64_t execs;
    Run run;
} Trial;

/* Fill in the first four fields. Returns false if it cannot tell which statement crashes. */
bool trial_start(Trial *trial);
void trial_end(Trial *trial);

/* Runs the two texts as one script on the fast variant. The result lives until the next run. */
const Run *trial_run(Trial *trial, Text script, Text more);
bool trial_has_syntax_error(const Trial *trial, const Run *run);
/* The same, but a script that seems harmless there also runs where the crash is seen. Returns
 * OUTCOME_RETURNED, OUTCOME_RAISED, or something worse for all else, such as a syntax error. */
Outcome trial_outcome(Trial *trial, Text script, Text more);
/* The bucket in which the script crashes the sanitized variant, or 0. */
uint64_t trial_bucket(Trial *trial, Text script, Text more);
/* Of the script's own use after free, as in worker/report/bucket.h. */
uint64_t trial_memory_site(Trial *trial);

/* Appends a statement that gives an expression's value to the trial's own variable. */
void trial_define(const Trial *trial, Buffer *script, Text expression);
/* Appends one of the language's templates, with that variable as its receiver. */
void trial_fill(const Trial *trial, Buffer *out, Text template, Text name, Text arguments);
/* Replaces `answer` by what the prelude says of an expression's value. False if it says nothing. */
bool trial_ask(Trial *trial, Text setup, Text expression, Query query, Buffer *answer);
/* For the caller to free; "" if it has none. */
char *trial_type(Trial *trial, Text setup, Text expression);
/* Whether the expression calls a function of the script's own, or a value that it holds. */
bool trial_calls_own_function(const Trial *trial, Text expression);
/* Whether reflection names a class or a module so. */
bool type_is_namespace(const char *type);
