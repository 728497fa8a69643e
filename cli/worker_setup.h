/* What `run` and `worker` share: a worker as the flags describe it. */
#pragma once

#include "cli/command.h"
#include "cli/master_setup.h"
#include "worker/worker.h"

extern const Flag JOBS_FLAG, TIME_FLAG, SEED_FLAG, WAIT_FLAG, WITHOUT_FLAG;

typedef struct {
    WorkerOptions options; /* but for what depends on its master */
    uint64_t seconds;      /* 0 is no limit */
    const char *folder;    /* of a master in this process */
} WorkerSetup;

/* Fails on wrong usage, which commands look for before they do anything. */
bool worker_setup_read(WorkerSetup *setup, const Arguments *arguments, Error *error);

/* Fuzzes until it is stopped. `own` is the master on this loop, or {0}. */
bool fuzz_until_stopped(uv_loop_t *loop, MasterSetup own, const char *join_file,
                        const WorkerSetup *setup, Error *error);
