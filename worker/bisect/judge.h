/* Whether a script crashes a build. As in syzbot, any crash counts, whatever its bucket: a bug's
 * stack changes over the history, and so does the report that it leads to. */
#pragma once

#include <stdatomic.h>

#include "common/text.h"
#include "proto/records.h"
#include "worker/target/build.h"

/* A campaign's store has the first three by number. */
typedef enum { VERDICT_CRASHES, VERDICT_CLEAN, VERDICT_SKIPPED, VERDICT_UNKNOWN } Verdict;

typedef struct {
    Text script;
    VariantId variant;
    uint32_t milliseconds;
    /* How many runs without a crash make a build clean. While it is 0, the script is run many
     * times, and the first build that it crashes sets this and the class. */
    uint32_t runs;
    /* A hidden class counts only if it is this one, so a fix may turn a crash into an error. */
    CrashClass class;
    bool has_class; /* known beforehand */
    RunOptions run; /* borrowed, for its oracle and its site */
} Trial;

enum { TRIAL_MILLISECONDS = 10 * 1000 };

/* `seen` says what happened, in a line or, for VERDICT_SKIPPED, more. The verdict is
 * VERDICT_UNKNOWN only if `stop`, which may be NULL, is set. */
Verdict judge_build(const Build *build, Trial *trial, const atomic_bool *stop, Error *seen);
