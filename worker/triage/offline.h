/* Runs scripts outside a campaign's loop: one from a file, or those of an older build. */
#pragma once

#include "common/text.h"
#include "proto/records.h"
#include "worker/triage/triage.h"

typedef struct Bench Bench;

/* The build must outlive it. Fails if the target is broken. A script that takes longer than
 * `seconds` hangs. */
Bench *bench_open(const Build *build, uint32_t seconds, Error *error);
void bench_close(Bench *bench);

/* In place of reducing by lines. The context must outlive the bench. */
void bench_reduce_with(Bench *bench, Reducer *reducer, void *context);

/* Fails only if an interpreter cannot be started. Leaves `crash` empty if there is none. */
bool bench_examine(Bench *bench, Text script, bool minimizes, CrashRecord *crash, Error *error);
/* Of a script that was just examined and did not crash: its exception, or "". */
const char *bench_exception(const Bench *bench);
bool bench_found_syntax_error(const Bench *bench);

/* Examines the script of a crash from another build. If it does not crash, and yet may not have
 * come to the faulty call, `doubt` gets what it did: "raises ...". */
bool bench_retest(Bench *bench, const CrashRecord *old, CrashRecord *now, Buffer *doubt,
                  Error *error);
