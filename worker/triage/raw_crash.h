/* A crash as it was met, before triage. It owns nothing. */
#pragma once

#include "common/text.h"
#include "proto/records.h"
#include "worker/program/program.h"

typedef struct History History;

typedef struct {
    Text script;
    RunOptions options;

    /* The rest is known only of a crash that a campaign ran into. */
    const Program *program;
    CrashRecord *seen;      /* what the run showed; NULL if it met one of the fuzzer's limits */
    Text query;             /* that the prelude was asked after the script */
    uint64_t fault_hash;    /* from the fast variant, or 0 */
    uint32_t milliseconds;  /* that the run was allowed */
    const History *history; /* of the interpreter, of which `age` programs had left traces */
    uint32_t age;
} RawCrash;
