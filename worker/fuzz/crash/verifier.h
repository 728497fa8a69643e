/* Finds out whether a plain script crashes from a clean state, with no prelude and no cap on its
 * allocations. Not thread-safe. */
#pragma once

#include "worker/exec/executor.h"

typedef struct Verifier Verifier;

/* The build and `stop`, which may be NULL, must outlive it. */
Verifier *verifier_new(const Build *build, const atomic_bool *stop);
void verifier_free(Verifier *verifier);
/* Returns false, with the reason, if an interpreter could not be started. */
bool verifier_check(const Verifier *verifier, Error *error);
/* The executions since the last call. */
uint64_t verifier_take_execs(Verifier *verifier);

/* Reads the report of any run of the build. Returns false if it did not crash. */
bool verifier_read(Verifier *verifier, const Run *run, CrashRecord *crash);
/* Runs the script once on the sanitized or the stock binary. A hang is a crash too. */
bool verifier_run(Verifier *verifier, BinaryKind binary, Text script, CrashRecord *crash);
/* Runs a crash's script several times, and fills in `reproduced`, `attempts` and `needs`. */
void verifier_confirm(Verifier *verifier, CrashRecord *crash);
