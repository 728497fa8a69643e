/* Runs a plain script from a clean state, with no prelude and no cap on its allocations. It goes on
 * for a moment after a stop, so that a crash found just before it is not lost. Not thread-safe. */
#pragma once

#include "worker/language/language.h"
#include "worker/outcome/comparer.h"
#include "worker/report/report.h"

typedef struct Replayer Replayer;

/* The build and `stop`, which may be NULL, must outlive it. */
Replayer *replayer_new(const Build *build, const atomic_bool *stop);
void replayer_free(Replayer *replayer);
const Build *replayer_build(const Replayer *replayer);
/* Whether the sanitized and the stock variant are there, and have run an empty script. One that
 * cannot would seem to survive every crash. */
bool replayer_is_ready(Replayer *replayer);
/* Returns false, with the reason, if a variant that is there cannot run scripts. */
bool replayer_check(Replayer *replayer, Error *error);
/* The executions since the last call. */
uint64_t replayer_take_execs(Replayer *replayer);

/* Whether a stop leaves time only for what cannot be done without. */
bool replayer_is_hurried(Replayer *replayer);
/* Whether it leaves none at all. */
bool replayer_is_out_of_time(Replayer *replayer);

/* Reads the report of any run of the build. Returns false if it did not crash. */
bool replayer_read(Replayer *replayer, const Run *run, CrashRecord *crash);

typedef struct {
    VariantId variant;
    uint32_t milliseconds;
    bool skips_shutdown; /* which in a large interpreter is most of a run */
    RunOptions run;      /* borrowed, for its oracle and its site */
    unsigned flags;      /* of the run, besides those that the above decide */
    bool may_be_warm;    /* with skips_shutdown: other scripts may have run before it */
} ReplayOptions;

/* For running a reproducer's script as it says. */
ReplayOptions replay_options(const RunOptions *options, uint32_t milliseconds);
/* False if the build lacks the variant, the oracle or its references, so that no crash says
 * nothing. */
bool replayer_can_run(const Replayer *replayer, ReplayOptions options);
/* Shows the script to the options' oracle. A hang is a crash too, though only in a plain run. */
bool replayer_run(Replayer *replayer, Text script, ReplayOptions options, CrashRecord *crash);
/* OUTCOME_LOST if there was no time left for it. */
const Run *replayer_last_run(const Replayer *replayer, VariantId variant);
/* After a replayer_run() that saw no bug: whether the script ended in some other way first, by a
 * hang or a crash, so that the oracle could not see. Never so for a plain run, which reports that.
 */
bool replayer_was_blinded(const Replayer *replayer, ReplayOptions options);

/* The rest is for the oracles. */

/* Runs the script once, whatever the options' oracle. */
const Run *replayer_execute(Replayer *replayer, Text script, ReplayOptions options,
                            Experiment experiment);
/* The same for a script other than the one that is judged, whose run stays the last. */
const Run *replayer_execute_aside(Replayer *replayer, Text script, ReplayOptions options,
                                  Experiment experiment);
/* Runs the script with no experiment, and reads its report. */
bool replayer_run_plainly(Replayer *replayer, Text script, ReplayOptions options,
                          CrashRecord *crash);
ReportReader *replayer_reader(const Replayer *replayer);
/* Empty if the build's cannot be read. */
const Language *replayer_language(Replayer *replayer);
Comparer *replayer_comparer(Replayer *replayer);

typedef struct {
    uint64_t key;
    char *value;
} StackName;

/* A hash map, in which sites.c keeps the names that it has looked up. */
StackName **replayer_stack_names(Replayer *replayer);
void stack_names_free(StackName **names);
