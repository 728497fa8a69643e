/* Minimizing a crash: makes its script short and readable, and keeps its bucket. The strategies
 * that propose shorter scripts are in worker/minimize/; this decides which of those to take. */
#pragma once

#include "worker/minimize/minimizer.h"
#include "worker/triage/triage.h"

typedef struct Repro Repro;

void minimize_crash(Repro *repro, const TriageOptions *options);
/* fast_minimize(), on the repro's program and within its time. */
bool minimize_crash_on_fast(Repro *repro, Program *program);

/* A run on the fast variant costs a fiftieth of a sanitized one. That variant tells crashes apart
 * only roughly, so the result has to be checked. Fill in the first three fields. */
typedef struct {
    const FuzzState *state;
    Effort effort;
    uint64_t deadline; /* by clock_microseconds(), or 0 for none */
    uint64_t execs;
} FastMinimizer;

/* Replaces `minimized` by the crash's program. Returns false, and leaves that whole, if it does not
 * crash the fast variant in the same way again. */
bool fast_minimize(FastMinimizer *fast, const RawCrash *raw, Program *minimized);
