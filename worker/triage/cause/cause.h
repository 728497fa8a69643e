/* Finds out why a script crashes, by running variations of it. Crashes with the same cause get the
 * same key on every worker, and the master lists them as one bug. A wrong merge would hide a bug,
 * so a crash that no experiment explains gets no key. docs/reference/buckets.md has the causes. */
#pragma once

#include "worker/oracle/replay.h"

/* Fills in the crash's cause, and may give it another bucket. Leaves it unexamined if a stop comes
 * between. `fast` runs the fast variant with the prelude. Returns how often it did. */
uint64_t cause_find(Replayer *replayer, Executor *fast, CrashRecord *crash);
