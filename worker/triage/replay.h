/* Runs a plain script from a clean state, with no prelude and no cap on its allocations. It goes on
 * for a moment after a stop, so that a crash found just before it is not lost. Not thread-safe. */
#pragma once

#include "worker/exec/executor.h"

typedef struct Verifier Verifier;

/* The build and `stop`, which may be NULL, must outlive it. */
Verifier *verifier_new(const Build *build, const atomic_bool *stop);
void verifier_free(Verifier *verifier);
const Build *verifier_build(const Verifier *verifier);
/* Runs an empty script on both binaries. One that cannot would seem to survive every crash. */
void verifier_try_binaries(Verifier *verifier);
/* Returns false, with the reason, if an interpreter could not be started. */
bool verifier_check(const Verifier *verifier, Error *error);
/* The executions since the last call. */
uint64_t verifier_take_execs(Verifier *verifier);

/* Whether a stop leaves time only for what cannot be done without. */
bool verifier_is_hurried(Verifier *verifier);
/* Whether it leaves none at all. */
bool verifier_is_out_of_time(Verifier *verifier);

/* Reads the report of any run of the build. Returns false if it did not crash. */
bool verifier_read(Verifier *verifier, const Run *run, CrashRecord *crash);

typedef struct {
    BinaryKind binary; /* the sanitized or the stock one */
    uint32_t milliseconds;
    bool skips_shutdown; /* which in a large interpreter is most of a run */
} Manner;

/* Runs the script once. A hang is a crash too. */
bool verifier_run(Verifier *verifier, Text script, Manner manner, CrashRecord *crash);
/* OUTCOME_LOST if there was no time left for it. */
const Run *verifier_last_run(const Verifier *verifier, BinaryKind binary);
