/* A warm interpreter may crash because of what earlier programs left in it. A history remembers
 * those programs, and a tracer finds out which of them matter. */
#pragma once

#include "worker/exec/runner.h"
#include "worker/triage/replay.h"

/* As many as an interpreter runs before it retires. */
enum { HISTORY_SIZE = 256 };

/* The latest programs of one interpreter. {0} is a history. */
typedef struct {
    uint64_t cold_runs; /* in a row: an interpreter that is never warm needs no history */
    size_t added;
    Program programs[HISTORY_SIZE]; /* a ring */
} History;

void history_add(History *history, const Program *program, const Run *run);
void history_free(History *history);

typedef struct Tracer Tracer;

/* All that it is given must outlive it. Its interpreter starts with the first trace. */
Tracer *tracer_new(Replayer *replayer, const Language *language);
void tracer_free(Tracer *tracer);
/* The executions since the last call. */
uint64_t tracer_take_execs(Tracer *tracer);

/* Runs `age` programs of the history and then the last. If that crashes, it joins those that are
 * needed into one program, which has yet to be verified. */
bool tracer_join(Tracer *tracer, const History *history, uint32_t age, const Program *last,
                 Program *joined);
