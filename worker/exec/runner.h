/* Lifts programs, runs them in one interpreter, and queries the prelude about their values. If the
 * interpreter cannot be started, runs end as OUTCOME_LOST and the runner keeps the error, so only
 * its owner has to check. */
#pragma once

#include "worker/exec/executor.h"
#include "worker/model/model.h"
#include "worker/program/lift.h"

/* For what happens once: starting up, and describing a type. */
enum { RUNNER_LONG_MILLISECONDS = 10 * 1000 };

typedef void CrashWatcher(void *context, const Program *program, const Run *run);

typedef struct {
    const Language *language;
    Executor *executor;
    Lifter lifter; /* knows the lines of the program that was last written */
    Run run;       /* for one program at a time */
    uint32_t milliseconds;
    uint64_t execs;
    bool has_failed;
    Error error;
    CrashWatcher
        *watcher; /* optional: is shown the runs that may have crashed, and tolerant ones */
    void *watcher_context;
} Runner;

/* The build, the language and `stop`, which may be NULL, must outlive the runner. */
void runner_open(Runner *runner, const Build *build, const Language *language, VariantId binary,
                 const atomic_bool *stop);
void runner_close(Runner *runner);
/* Returns false, with the runner's error, if it has failed. */
bool runner_check(const Runner *runner, Error *error);

/* Fills in a run's request with the program's script, and no query. */
void runner_write(Runner *runner, Run *run, const Program *program, unsigned flags);
/* Adds a query about values of the program that was last written. */
void runner_add_query(Runner *runner, Run *run, const Program *program, Query query,
                      const Variable *values, size_t count);
void runner_run(Runner *runner, Run *runs, size_t count);
/* Runs one, which was written from the program, and shows it to the watcher. */
void runner_run_watched(Runner *runner, const Program *program, Run *run);

/* These use the runner's own run, which the next of them overwrites. */
const Run *runner_try(Runner *runner, const Program *program, unsigned flags);
/* In a fresh interpreter, with a query that the caller has written. */
const Run *runner_try_with_query(Runner *runner, const Program *program, Text query);
const Run *runner_query(Runner *runner, const Program *program, Query query, Variable value);
/* If the program returns, each top-level value gets the type that it had in this run. */
const Run *runner_find_types(Runner *runner, Model *model, Program *program, unsigned flags);

/* Gives the values before `end` the types that the run's query returned. */
void runner_read_types(const Run *run, Model *model, Program *program, const Variable *values,
                       size_t count, Variable end);

bool run_reaches(const Run *run, uint32_t edge);
/* Replaces a growable array by the run's edges that the corpus lacks. */
void runner_new_edges(const Runner *runner, const Run *run, uint32_t **edges);

/* An exit is a crash only if it comes with a report. */
static inline bool runner_may_have_crashed(const Run *run)
{
    return run->outcome >= OUTCOME_HEAP_DAMAGED && run->outcome != OUTCOME_LOST;
}
