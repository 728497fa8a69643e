/* A draft's one run, and what is needed to make sense of the result. {0} is a trial, and it may be
 * used many times. */
#pragma once

#include "worker/exec/runner.h"
#include "worker/mutate/mutators.h"

typedef struct {
    Draft draft;
    const Mutator *mutator;
    Run *run;        /* the owner's, since a batch of them must be an array */
    uint32_t *lines; /* of the draft's statements */
    Variable *asked; /* the results whose types the run asks for */
    /* The statement that raised. Past the end if none did, and 0 if there is no telling which. */
    Variable stopped_at;
} Trial;

/* Makes the run of a draft that has been written. */
void trial_prepare(Trial *trial, Lab *lab, Rng *rng);
/* After the run: finds where it stopped, and gives the draft the types that were answered. */
void trial_conclude(Trial *trial, Knowledge *known);
void trial_free(Trial *trial);

bool trial_was_asked(const Trial *trial, Variable variable);
/* The call that raised, or NULL. */
const Call *trial_failed_call(const Trial *trial);

typedef enum { CALL_UNREACHED, CALL_SUCCEEDED, CALL_RAISED, CALL_WAS_COSTLY } CallFate;

/* After a hang or a crash there is no telling how far the program got, so all its calls share the
 * blame. */
CallFate trial_fate_of(const Trial *trial, const Call *call);
