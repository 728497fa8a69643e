/* Everything that a fuzz thread learns goes out through its exchange and comes back in from there,
 * so its own findings and its peers' take one path into the knowledge and the corpus. */
#pragma once

#include "worker/corpus/corpus.h"
#include "worker/corpus/sync_port.h"
#include "worker/exec/executor.h"
#include "worker/model/hints.h"

/* The best sample of a crash that anybody has found. */
typedef struct {
    uint64_t key; /* the bucket */
    size_t script_size;
    bool replays;
    bool is_sure; /* it replays, and on a stock build */
} KnownCrash;

typedef struct {
    SyncPort port;
    Knowledge *known;
    Corpus *corpus;
    Executor *executor;      /* is told the corpus's edges */
    KnownCrash *crashes;     /* a hash map */
    const atomic_bool *stop; /* optional: once set, catching up may leave records unread */
} FuzzState;

/* Takes over what the record holds. */
void state_publish(FuzzState *state, Record record);
/* Publishes the hint if it is news. */
void state_publish_hint(FuzzState *state, Attribute *attribute, Hint hint);
/* Takes in all that has been published since the last call. */
void state_pull(FuzzState *state);
