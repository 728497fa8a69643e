/* The latest of what a master has acknowledged to this node, and sent it. A master whose folder is
 * put back to an earlier state lacks some of that, and gets it again from here. For one thread. */
#pragma once

#include "worker/sync/outbox.h"

typedef struct ReplayLog ReplayLog;

typedef enum { FOUND_HERE, FOUND_ELSEWHERE } Origin;

ReplayLog *replay_log_new(void);
void replay_log_free(ReplayLog *log);

/* `batch` is the number of the batch that carried it, or whose ack did. It never falls. */
void replay_log_add_record(ReplayLog *log, uint64_t batch, const Record *record, Origin origin);
void replay_log_add_hits(ReplayLog *log, uint64_t batch, const CrashCount *hits);

/* Moves what came after that batch to the outbox. Returns false if some of it was no longer kept.
 */
bool replay_log_requeue(ReplayLog *log, uint64_t batch, Outbox *outbox);
