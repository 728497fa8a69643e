/* A worker's fuzz threads. Each stays with one campaign, so every campaign has as many; where that
 * makes more threads than jobs, they take turns. */
#pragma once

#include "worker/model/features.h"
#include "worker/seed/import.h"
#include "worker/sync/session.h"

typedef struct ThreadPool ThreadPool;

typedef struct {
    unsigned jobs;
    uint64_t seed;
    Features without;
    Import *import; /* to do in place of fuzzing, or NULL */
    /* Ends the threads. The pool sets it too: when one of them fails, and when all have returned.
     */
    atomic_bool *stop;
    _Atomic uint64_t *first_execution;
} PoolOptions;

/* The growable array of campaigns, and what the options point to, must outlive the pool. */
ThreadPool *pool_start(JoinedCampaign *campaigns, const PoolOptions *options);
/* Stops campaign time, and has the threads return once they have triaged the crashes that wait. Any
 * thread may call it. */
void pool_wind_down(ThreadPool *pool);
/* Sets `stop`, waits for the threads and frees the pool. Fails if any thread did. */
bool pool_finish(ThreadPool *pool, Error *error);
