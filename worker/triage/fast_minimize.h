/* From a program that crashes to the short, readable script that is reported. */
#pragma once

#include "worker/minimize/ir.h"
#include "worker/model/knowledge.h"
#include "worker/triage/triage.h"

/* Writes the program as it was run. */
void sample_write(const Knowledge *known, const Program *program, Buffer *script);

/* The fast binary, and the run in which the program crashed it. {0} if it did not. */
typedef struct {
    Executor *executor;
    const Run *run;
    uint64_t *execs; /* is raised by each run */
} Rehearsal;

/* Reduces the program on the fast binary alone. Returns false if it does not crash there again. */
bool sample_rehearse(const Knowledge *known, Program *program, Rehearsal rehearsal, Effort effort);

/* Reduces and closes an inquest into such a script. The caller frees the record. */
CrashRecord sample_make(const Knowledge *known, const Program *program, Rehearsal rehearsal,
                        Inquest *inquest);
