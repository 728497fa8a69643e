/* Runs programs in one interpreter, and asks the prelude about their values. If the interpreter
 * cannot be started, runs end as OUTCOME_LOST and the lab keeps the error, so that only whoever
 * owns it has to check. */
#pragma once

#include "worker/exec/executor.h"
#include "worker/model/knowledge.h"
#include "worker/program/lift.h"

/* For what happens once: starting up, and describing a type. */
enum { LAB_PATIENT_MILLISECONDS = 10 * 1000 };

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
    CrashWatcher *watcher; /* optional: is shown each crash of the lab's own run */
    void *watcher_context;
} Lab;

/* The build, the language and `stop`, which may be NULL, must outlive the lab. */
void lab_open(Lab *lab, const Build *build, const Language *language, BinaryKind binary,
              const atomic_bool *stop);
void lab_close(Lab *lab);
/* Returns false, with the lab's error, if it has failed. */
bool lab_check(const Lab *lab, Error *error);

/* Makes a run of the program, with no question. */
void lab_write(Lab *lab, Run *run, const Program *program, unsigned flags);
/* Adds a question about values of the program that was last written. */
void lab_ask(Lab *lab, Run *run, const Program *program, Question question, const Variable *values,
             size_t count);
void lab_run(Lab *lab, Run *runs, size_t count);

/* These use the lab's own run, which the next of them overwrites. */
const Run *lab_try(Lab *lab, const Program *program, unsigned flags);
const Run *lab_consult(Lab *lab, const Program *program, Question question, Variable value);
/* Asks for a value's attributes, or for their outline if the interpreter does not survive that. */
const Run *lab_describe(Lab *lab, const Program *program, Variable value);
/* If the program returns, every value at its top level gets its true type. */
const Run *lab_find_types(Lab *lab, Knowledge *known, Program *program, unsigned flags);

/* Gives the values before `end` the types that a run answered for them. */
void lab_read_types(const Run *run, Knowledge *known, Program *program, const Variable *values,
                    size_t count, Variable end);

/* An exit is a crash only if it comes with a report. */
static inline bool lab_may_have_crashed(const Run *run)
{
    return run->outcome >= OUTCOME_HEAP_DAMAGED && run->outcome != OUTCOME_LOST;
}
