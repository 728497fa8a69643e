/* Learns which calls abort on purpose, and tells their aborts from bugs. Such a call
 *
 *   - needs no object: it is a global function, a module's or a class's own, or one that even nil
 *     has;
 *   - aborts without a fatal message, in a function that has no way to return;
 *   - does so whatever arguments it gets, and has never been seen to return.
 *
 * Anything less is reported, so a fault or a failed assertion always is. Not thread-safe. */
#pragma once

#include "worker/corpus/state.h"
#include "worker/oracle/replay.h"

/* Fill in the first two fields, and leave the rest zero. */
typedef struct {
    FuzzState *state;
    Replayer *replayer;
    struct AbortVerdict *verdicts; /* a hash map, of the calls that have been tried */
} AbortJudge;

/* If a call that aborts on purpose explains the crash, the crash becomes that of the call alone,
 * with the class CRASH_DELIBERATE_ABORT. It gets a bucket that no bug can share. */
bool abort_judge_excuses(AbortJudge *judge, CrashRecord *crash);
void abort_judge_free(AbortJudge *judge);
