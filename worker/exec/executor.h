/* Runs scripts in one of a build's binaries, inside a sandbox, and restarts it whenever it must.
 * Scripts go in batches, since a hand-over between processes costs as much as a short script.
 * protocol/run.h defines a Run and the options. */
#pragma once

#include "worker/exec/protocol/run.h"

typedef struct Executor Executor;

/* The interpreter starts with the first run. */
Executor *executor_new(const ExecutorOptions *options);
void executor_free(Executor *executor);

/* Runs at most BATCH_MAX scripts, in order. Fails only if the interpreter cannot be started. */
bool executor_run(Executor *executor, Run *runs, size_t count, Error *error);

/* Of the binary, once it has run something; 0 if it has no coverage. */
uint32_t executor_edge_count(const Executor *executor);
/* An edge stays new until it is marked here. */
void executor_mark_seen(Executor *executor, uint32_t edge);
bool executor_has_seen(const Executor *executor, uint32_t edge);
