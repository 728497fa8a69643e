/* A node's worker: fuzz threads for the master's campaigns, and one more thread for the sync. These
 * calls are for the thread that started it, and only the last one waits. */
#pragma once

#include "proto/messages.h"
#include "worker/model/features.h"
#include "worker/seed/import.h"

typedef struct Worker Worker;

typedef struct {
    /* These two must outlive the worker. */
    const char *join_file;
    const char *campaign; /* NULL: all that the master serves */
    unsigned jobs;
    uint64_t seed;
    Features without;
    unsigned grace_seconds; /* for which, once stopped, it waits for a master that is slow */
    uint64_t wait_seconds;  /* for a master that is not there at the start */
    Import *import; /* if set, one job does this in place of fuzzing, and then the worker ends */
} WorkerOptions;

Worker *worker_start(const WorkerOptions *options, Error *error);
/* By clock_microseconds(); 0 until then. */
uint64_t worker_first_execution(const Worker *worker);
/* A campaign as the master last acknowledged it, or false past the last. The name lives as long as
 * the worker. */
bool worker_progress(Worker *worker, size_t index, const char **campaign, Progress *progress);

/* Has it write no more programs, wait for the variants, triage the crashes that wait, and end. */
void worker_wind_down(Worker *worker);
/* Has it stop fuzzing, send or spool its finds, and end. It also ends if it cannot go on. */
void worker_stop(Worker *worker);
bool worker_has_ended(const Worker *worker);
/* Stops it, waits, and frees it. Fails if it could not fuzz, or lost some of its finds. */
bool worker_finish(Worker *worker, Error *error);
