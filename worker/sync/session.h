/* A session: a worker's time with one set of campaigns and builds, from joining to handing in. It
 * is the sync thread's. A worker has another only after a restore or a new build. */
#pragma once

#include "worker/model/features.h"
#include "worker/seed/import.h"
#include "worker/sync/client.h"

/* What it shares with the thread that started the worker. */
typedef struct {
    const char *campaign; /* NULL: all that the master serves */
    unsigned jobs;
    Features without;
    uint64_t wait_microseconds; /* for a master that is not there when it joins */
    Import *import;             /* to do in place of fuzzing, or NULL */
    const atomic_bool *stop;
    _Atomic uint64_t *first_execution;
    void (*show)(void *context, const char *campaign, const Progress *progress);
    /* Called once the fuzz threads have ended, which may have taken all the time allowed. */
    void (*renew_grace)(void *context);
    void *context;
} SessionOptions;

/* Ends with SYNC_DONE once stopped, with SYNC_CHANGED if another session should follow, or with
 * SYNC_REFUSED. Whatever it could not hand in is in the spool by then, or the error says so. */
SyncOutcome session_run(const SessionOptions *plan, ClientOptions client, uint64_t seed,
                        Error *error);
