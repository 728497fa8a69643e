/* One session with the master: join, fetch the builds, sync while the caller fuzzes, and flush. A
 * restore or a new build ends it, and the worker starts another. For one thread. */
#pragma once

#include "worker/sync/batch.h"
#include "worker/target/build.h"

typedef struct Session Session;

typedef struct {
    ClientOptions client;       /* the session sets its callback */
    const char *campaign;       /* NULL: all that the master serves */
    uint64_t wait_microseconds; /* for a master that is not there when it joins */
    bool needs_whole_corpus;    /* before the caller starts, as an import does */
    const atomic_bool *stop;
    const _Atomic uint64_t *first_execution; /* while it is 0, there is nothing to spool */
    void (*on_ack)(void *context, const char *campaign, const Progress *progress);
    void *context;
} SessionOptions;

typedef struct {
    Build *build;
    CampaignSync sync;
} JoinedCampaign;

/* What the options point to must outlive the session. */
Session *session_new(const SessionOptions *options, Error *error);
void session_free(Session *session);

/* Connects, gets the builds and pulls the corpus. With SYNC_DONE there are campaigns to work on,
 * unless `stop` came first. This call and the next two may also give SYNC_CHANGED, if another
 * session should follow, or SYNC_REFUSED. */
SyncOutcome session_join(Session *session, Error *error);
/* Exchanges batches until `stop` is set, and spools them while the master is away. Fetches each
 * variant once the master has it. */
SyncOutcome session_sync(Session *session, Error *error);
/* Once nothing more is found: sends what is left, or else spools it. Returns `so_far`, how the
 * session has gone until now, or SYNC_REFUSED if that was well and finds are lost. */
SyncOutcome session_flush(Session *session, SyncOutcome so_far, Error *error);

/* A growable array, which the session owns. */
JoinedCampaign *session_campaigns(const Session *session);
