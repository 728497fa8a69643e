#include "worker/bisect/judge.h"

#include <math.h>

#include "common/clock.h"
#include "proto/crash.h"
#include "worker/oracle/replay.h"

enum {
    /* The rate is measured until one of these three is reached. */
    MEASURING_CRASHES = 10,
    MEASURING_RUNS = 100,
    MEASURING_MICROSECONDS = 20 * ONE_SECOND,
    RUNS_MIN = 5,
    RUNS_MAX = 500,
    /* One may be the machine's fault. */
    UNFINISHED_MAX = 2,
    START_MILLISECONDS = 60 * 1000,
};

/* Of calling a commit clean that has the bug. */
static const double RISK = 0.001;

typedef struct {
    uint32_t runs, crashes;
    uint32_t unfinished; /* by a hang, or by a crash that is not its oracle's to see */
} Tally;

/* The rate may have been lucky, and may be lower on another commit, so half of it is assumed. */
static uint32_t runs_needed(Tally tally)
{
    if (tally.crashes == tally.runs && tally.runs >= MEASURING_CRASHES)
        return RUNS_MIN;
    double runs = ceil(log(RISK) / log(1 - (double)tally.crashes / tally.runs / 2));
    return (uint32_t)MIN(runs, RUNS_MAX);
}

/* A build that cannot run any script would seem to survive this one, or to die of it. */
static bool starts(Replayer *replayer, VariantId variant, Error *seen)
{
    CrashRecord crash;
    if (!replayer_can_run(replayer, (ReplayOptions){variant}))
        return fail(seen, "it has no %s variant", variant_name(variant));
    replayer_run(replayer, NO_TEXT, (ReplayOptions){variant, START_MILLISECONDS}, &crash);
    crash_record_free(&crash);
    const Run *run = replayer_last_run(replayer, variant);
    if (run->outcome == OUTCOME_RETURNED || (run->outcome == OUTCOME_EXITED && run->code == 0))
        return true;
    return (run->outcome != OUTCOME_LOST || replayer_check(replayer, seen)) &&
           fail(seen, "its %s binary cannot run an empty script", variant_name(variant));
}

static bool counts(const Trial *trial, const CrashRecord *crash)
{
    return !crash_class_is_hidden(crash->class) || !trial->has_class ||
           crash->class == trial->class;
}

/* Returns false if nothing was learned. */
static bool run_once(Replayer *replayer, Trial *trial, Tally *tally, Error *seen)
{
    CrashRecord crash;
    ReplayOptions options = {trial->variant, trial->milliseconds, .run = trial->run};
    bool crashes = replayer_run(replayer, trial->script, options, &crash);
    if (crashes && counts(trial, &crash)) {
        AUTO_FREE char *title = crash_title(&crash);
        fail(seen, "%s", title);
        trial->class = trial->has_class ? trial->class : crash.class;
        trial->has_class = true;
        tally->crashes++;
    } else {
        tally->unfinished +=
            crashes ? crash.class == CRASH_TIMEOUT : replayer_was_blinded(replayer, options);
    }
    tally->runs++;
    crash_record_free(&crash);
    return replayer_last_run(replayer, trial->variant)->outcome != OUTCOME_LOST ||
           fail(seen, "the sandbox died under the script");
}

static bool is_enough(const Trial *trial, Tally tally, uint64_t microseconds)
{
    if (tally.unfinished >= UNFINISHED_MAX && tally.crashes == 0)
        return true;
    if (trial->runs > 0)
        return tally.crashes > 0 || tally.runs - tally.unfinished >= trial->runs;
    return tally.crashes >= MEASURING_CRASHES || tally.runs >= MEASURING_RUNS ||
           (microseconds >= MEASURING_MICROSECONDS && tally.runs >= RUNS_MIN);
}

static Verdict run_trial(Replayer *replayer, Trial *trial, const atomic_bool *stop, Error *seen)
{
    Tally tally = {0};
    uint64_t start = clock_microseconds();
    while (!is_enough(trial, tally, clock_microseconds() - start))
        if ((stop && *stop) || !run_once(replayer, trial, &tally, seen))
            return VERDICT_SKIPPED;
    if (tally.crashes > 0) {
        if (tally.crashes < tally.runs && trial->runs == 0)
            fail(seen, "%s, in %u of %u runs", seen->message, tally.crashes, tally.runs);
        trial->runs = trial->runs > 0 ? trial->runs : runs_needed(tally);
        return VERDICT_CRASHES;
    }
    if (tally.unfinished >= UNFINISHED_MAX) {
        bool hangs = replayer_last_run(replayer, trial->variant)->outcome == OUTCOME_TIMED_OUT;
        fail(seen, "the script %s, perhaps before the faulty call",
             hangs ? "hangs" : "ends otherwise");
        return VERDICT_SKIPPED;
    }
    fail(seen, "no crash in %u runs", tally.runs);
    return VERDICT_CLEAN;
}

Verdict judge_build(const Build *build, Trial *trial, const atomic_bool *stop, Error *seen)
{
    Replayer *replayer = replayer_new(build, stop);
    Verdict verdict = starts(replayer, trial->variant, seen)
                          ? run_trial(replayer, trial, stop, seen)
                          : VERDICT_SKIPPED;
    replayer_free(replayer);
    return stop && *stop ? VERDICT_UNKNOWN : verdict;
}
