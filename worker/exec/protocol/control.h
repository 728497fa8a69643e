/* One process of an interpreter that has no driver, and the socket over which it is told what to
 * run. It cannot time its scripts, so that is done here, by the processor time that it uses. */
#pragma once

#include <sys/types.h>

#include "worker/exec/protocol/protocol.h"

/* A descriptor that is not open is -1. engine_stop() closes them all. */
typedef struct {
    Executor *executor;
    Sandbox *sandbox;
    int control;
    int script;   /* } only */
    int printed;  /* } under */
    int edge_map; /* } REPRL */
    pid_t process;
    Buffer heard;
    SandboxStatus status; /* once a call has returned false; SANDBOX_RUNNING for a time-out */

    uint32_t allowed_milliseconds;
    uint32_t polls;
    uint64_t first_poll_microseconds; /* of its processor time */
    uint64_t last_poll_time;
} Engine;

typedef struct {
    int input, output; /* the numbers that the control socket has in the interpreter */
    const Descriptor *descriptors;
    size_t descriptor_count;
    const char *shared_memory; /* optional: named to it in SHM_ID */
} EngineOptions;

void engine_init(Engine *engine, Executor *executor);
bool engine_start(Engine *engine, const EngineOptions *plan, Error *error);
void engine_stop(Engine *engine);

/* Sets the time limit of all that is sent and heard from now on. */
void engine_allow(Engine *engine, uint32_t milliseconds);
/* These return false if the interpreter ends, its time runs out or the executor is stopped. */
bool engine_send(Engine *engine, Text text);
/* Adds to `heard`. */
bool engine_hear(Engine *engine);
bool engine_await_end(Engine *engine);

/* The processor time that it has used; 0 until it has been heard. While it runs, this lags. */
uint64_t engine_microseconds(const Engine *engine);
/* Explains why a call returned false during start-up. */
bool engine_fail(const Engine *engine, Error *error);
