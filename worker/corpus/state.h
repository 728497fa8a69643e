/* One fuzz thread's interpreter, model and corpus; an import and a retarget have one too. What the
 * thread learns is published through the sync port and read back from it, so its own finds enter
 * the model and the corpus in the same way as its peers'. */
#pragma once

#include "worker/corpus/focus.h"
#include "worker/corpus/known_crashes.h"
#include "worker/corpus/sync_port.h"
#include "worker/exec/runner.h"

typedef struct {
    uint64_t id;
    Program program;
    uint32_t judged_by;
} UnjudgedProgram;

typedef struct {
    uint64_t key; /* sweep_key() */
    SweepRecord record;
} SweptSite;

typedef struct {
    SyncPort port;
    const atomic_bool *stop; /* optional: once it is set, a pull may leave records unread */
    const Build *build;
    Language language;
    Runner runner;                 /* on the fast variant; it knows the corpus's edges as seen */
    uint32_t trivial_microseconds; /* what the shortest programs take there */
    Model *model;
    Corpus *corpus;
    Focus *focus; /* optional: the owner sets it before the first pull, and the state frees it */
    KnownCrashes crashes;
    SweptSite *swept;          /* a hash map */
    UnjudgedProgram *unjudged; /* growable, for the owner to take */
} FuzzState;

/* Runs nothing yet: see learn_interpreter(). An open state must not move, and the build must
 * outlive it. Close it even after a failure. */
bool state_open(FuzzState *state, const Build *build, SyncPort port, const atomic_bool *stop,
                Error *error);
void state_close(FuzzState *state);

/* Takes over what the record holds. */
void state_publish(FuzzState *state, Record record);
/* Publishes the hint if it is new. */
void state_publish_hint(FuzzState *state, Attribute *attribute, Hint hint);
/* Takes in all that has been published since the last call. */
void state_pull(FuzzState *state);
