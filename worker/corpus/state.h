/* What one fuzz thread knows. All that it learns goes out through its sync port and comes back in
 * from there, so its own finds and its peers' take one path into the knowledge and the corpus. */
#pragma once

#include "worker/corpus/corpus.h"
#include "worker/corpus/known_crashes.h"
#include "worker/corpus/sync_port.h"
#include "worker/exec/executor.h"
#include "worker/model/constraints.h"

typedef struct {
    SyncPort port;
    Knowledge *known;
    Corpus *corpus;
    Executor *executor; /* is told the corpus's edges */
    KnownCrashes crashes;
    const atomic_bool *stop; /* optional: once set, catching up may leave records unread */
} FuzzState;

/* Takes over what the record holds. */
void state_publish(FuzzState *state, Record record);
/* Publishes the hint if it is news. */
void state_publish_hint(FuzzState *state, Attribute *attribute, Hint hint);
/* Takes in all that has been published since the last call. */
void state_pull(FuzzState *state);
/* Frees the knowledge, the corpus and the known crashes. */
void state_free(FuzzState *state);
