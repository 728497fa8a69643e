/* How scripts get into an interpreter, and how its results come back. A protocol knows nothing of
 * coverage. Only the executor and the protocols include this.
 *
 *     driver.c    batches in shared memory, to the runtime that is linked in (worker/driver/)
 *     reprl.c     Fuzzilli's REPRL                      } both by way of
 *     stdin.c     `lines`, on standard input            } external.c
 *     command.c   a process for each script: the stock binary's only way
 */
#pragma once

#include "worker/driver/shm.h"
#include "worker/exec/protocol/run.h"
#include "worker/exec/sandbox/sandbox.h"

enum { START_SECONDS_MAX = 120, POLL_MILLISECONDS = 50, CAPPED_ALLOCATION_MIB = 8 };

typedef struct Engine Engine;

typedef struct {
    /* Returns once the interpreter is ready for a script. */
    bool (*start)(Engine *engine, Error *error);
    /* Optional: makes the running interpreter ready for a script with these flags. Returns false if
     * that takes a new one. */
    bool (*reuse)(Engine *engine, unsigned flags);
    /* Runs the first of the scripts, or more of them. Returns how many, or 0 on failure. */
    size_t (*run)(Engine *engine, Run *runs, size_t count, Error *error);
    /* Optional. */
    void (*close)(Engine *engine);
} ProtocolMethods;

/* An interpreter in its sandbox, under one protocol. A protocol's own struct begins with this one.
 */
struct Engine {
    const ProtocolMethods *protocol;
    ExecutorOptions options;        /* } the executor */
    SandboxOptions sandbox_options; /* } sets these; a protocol adds its own to a copy */
    Sandbox *sandbox;               /* NULL while no interpreter runs */
    SandboxStatus status;           /* why a wait failed; SANDBOX_RUNNING for a time-out */
};

/* Sets `shared` to the runtime's memory. If that cannot be made it is NULL, and no start succeeds.
 */
Engine *engine_for_driver(SharedMemory **shared);
Engine *engine_for_reprl(void);
Engine *engine_for_lines(void);
Engine *engine_for_command(void);
void engine_free(Engine *engine);

void engine_stop(Engine *engine);
bool engine_is_cancelled(const Engine *engine);
/* Gives the run the outcome that the engine's status stands for. */
void engine_set_outcome(const Engine *engine, Run *run);
/* Says by its status and its output why the interpreter did not start. */
bool engine_fail(const Engine *engine, Error *error);
