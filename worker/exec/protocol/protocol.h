/* The ways to talk to an interpreter. Only the executor and its protocols include this. */
#pragma once

#include "proto/records.h"
#include "worker/exec/executor.h"
#include "worker/exec/sandbox/sandbox.h"

enum {
    SANDBOX_MEMORY_MAX = 2000 * 1024 * 1024,
    START_SECONDS_MAX = 120,
    POLL_MILLISECONDS = 50,
    CAPPED_ALLOCATION_MIB = 8,
};

typedef struct ProtocolMethods ProtocolMethods;

struct Executor {
    ExecutorOptions plan;
    const ProtocolMethods *protocol;
    void *external; /* the protocol's */
    uint32_t edge_count;
    uint8_t *unseen; /* EDGES_MAX bytes that the protocol provides: 0xff for an edge that is new */
    uint32_t unseen_size; /* how many of them have been filled in */
};

struct ProtocolMethods {
    /* Sets `session` and `unseen`, and starts nothing. */
    void (*open)(Executor *executor);
    /* Runs the first of the scripts, or more of them. Returns how many, or 0 on failure. */
    size_t (*run)(Executor *executor, Run *runs, size_t count, Error *error);
    void (*close)(Executor *executor);
};

extern const ProtocolMethods driver_protocol;
extern const ProtocolMethods reprl_protocol;
extern const ProtocolMethods lines_protocol;
/* A process for each script: the stock binary's only way. */
extern const ProtocolMethods command_protocol;

bool executor_is_stopping(const Executor *executor);
/* ASAN_OPTIONS=..., for the caller to free. */
char *executor_asan_options(const Executor *executor);
void executor_set_edge_count(Executor *executor, uint32_t count);

/* A file in memory for an interpreter's output, or -1. */
int output_open(Error *error);
/* Appends the end of what was written to it. */
void output_read(int output, Buffer *text);
/* Says how an interpreter ended that should have started, and what it last printed. */
bool output_fail(Text output, const Executor *executor, SandboxStatus status, Error *error);
/* Sets the outcome of the run during which the sandbox ended. */
void run_set_status(Run *run, SandboxStatus status);
