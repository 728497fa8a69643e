/* Minimizes a crashing program on the fast variant, where a run costs a fiftieth of a sanitized
 * one. That variant tells crashes apart only roughly, so the result has to be checked. */
#pragma once

#include "worker/corpus/state.h"
#include "worker/minimize/minimizer.h"
#include "worker/triage/raw_crash.h"

/* Fill in the first three fields. */
typedef struct {
    const FuzzState *state;
    Effort effort;
    uint64_t deadline; /* by clock_microseconds(), or 0 for none */
    uint64_t execs;
} FastMinimizer;

/* Replaces `minimized` by the crash's program. Returns false, and leaves that whole, if it does not
 * crash the fast variant in the same way again. */
bool fast_minimize(FastMinimizer *fast, const RawCrash *raw, Program *minimized);
