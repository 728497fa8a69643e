/* A worker's fuzz threads. Each stays with one campaign, so every campaign has as many; where that
 * makes more threads than jobs, they take turns. */
#pragma once

#include "worker/fuzz/fuzzer.h"
#include "worker/seed/import.h"
#include "worker/sync/batch.h"
#include "worker/target/build.h"

typedef struct ThreadPool ThreadPool;

typedef struct {
    Build *build;
    CampaignSync sync;
} Assignment;

/* The growable array of assignments and `stop` must outlive the pool. A thread that cannot go on
 * sets `stop`, as does one that was given an import in place of fuzzing and has done it. */
ThreadPool *pool_start(Assignment *assignments, unsigned jobs, FuzzOptions plan, Import *import,
                       atomic_bool *stop, _Atomic uint64_t *first_execution);
/* Sets `stop`, waits for the threads and frees the pool. Fails if any thread did. */
bool pool_finish(ThreadPool *pool, Error *error);
