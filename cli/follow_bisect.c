/* A followed campaign's bisections. Each step begins the most urgent one again with the verdicts in
 * the store, up to the first commit that has none, and builds that. The others are judged on that
 * build too, since they will mostly ask for the same commits. */
#include "cli/against.h"
#include "cli/followed.h"
#include "common/containers.h"
#include "common/log.h"
#include "proto/crash.h"
#include "worker/bisect/bisect.h"
#include "worker/oracle/replay.h"
#include "worker/target/repository.h"
#include "worker/target/target.h"

enum { JUDGED_AT_ONCE_MAX = 32 };

typedef struct {
    const Bisection *bisection;
    char *wanted; /* the commit at which it broke off */
} Replay;

static Verdict stored_verdict(const Bisection *bisection, const char *commit)
{
    array_each (stored, bisection->verdicts)
        if (strcmp(stored->commit, commit) == 0)
            return (Verdict)MIN(stored->verdict, VERDICT_SKIPPED);
    return VERDICT_UNKNOWN;
}

static Verdict recall(void *context, const char *commit)
{
    Replay *replay = context;
    Verdict verdict = stored_verdict(replay->bisection, commit);
    if (verdict == VERDICT_UNKNOWN)
        replay->wanted = string_copy(commit);
    return verdict;
}

/* Fuzzing and retests judge otherwise than bisection does, so both ends are judged again. */
static bool has_verdict(Bisect *bisect, const char *commit, Verdict expected)
{
    Verdict verdict = bisect_judge(bisect, commit);
    if (verdict == expected || verdict == VERDICT_UNKNOWN)
        return verdict == expected;
    const char *const words[] = {
        [VERDICT_CRASHES] = "still crashes at times",
        [VERDICT_CLEAN] = "did not crash again",
        [VERDICT_SKIPPED] = "could not be judged",
    };
    bisect->state = BISECT_UNDECIDED;
    return fail(&bisect->reason, "the script %s on %.12s", words[verdict], commit);
}

static void replay_bisection(Bisect *bisect, const Bisection *bisection)
{
    if (!has_verdict(bisect, bisection->crashing, VERDICT_CRASHES))
        return;
    if (!bisection->is_fix)
        bisect_cause(bisect, bisection->crashing, *bisection->clean ? bisection->clean : NULL);
    else if (has_verdict(bisect, bisection->clean, VERDICT_CLEAN))
        bisect_fix(bisect, bisection->crashing, bisection->clean);
}

static VariantId variant_of(const Bisection *bisection)
{
    return replay_options(&bisection->crash.reproducer.options, 0).variant;
}

/* The build is NULL if the commit has none. */
static bool judge_one(const Followed *followed, const Bisection *bisection, const char *commit,
                      Build *build, Error *error)
{
    against_attach_kept(build, followed->folder, followed->name);
    Trial trial = {text_of_buffer(&bisection->crash.reproducer.script),
                   variant_of(bisection),
                   TRIAL_MILLISECONDS,
                   bisection->runs,
                   bisection->crash.class,
                   true,
                   bisection->crash.reproducer.options};
    Error seen;
    Verdict verdict =
        build ? judge_build(build, &trial, &followed->watchdog->stop, &seen) : VERDICT_SKIPPED;
    if (followed->watchdog->stop)
        return true;
    Store *store = campaign_begin(followed->campaign);
    store_set_bisection_runs(store, bisection->id, trial.runs);
    store_add_verdict(store, bisection->id, &(StoredVerdict){(char *)commit, verdict});
    return campaign_end(followed->campaign, error);
}

static Build *build_commit(const Followed *followed, const char *commit, VariantId variant)
{
    Error why;
    AUTO_FREE char *own = workdir_build_path(followed->folder, followed->build);
    if (strcmp(commit, followed->commit) == 0)
        return build_open(own, &why);
    watchdog_begin(followed->watchdog);
    Build *build = target_build_variant_at(followed->target, commit, variant, &why);
    if (!watchdog_end(followed->watchdog, build, &why) && !followed->watchdog->stop)
        log_line(LOG_PROGRESS, "%s: bisection skips commit %.12s: %.*s", followed->name, commit,
                 (int)strcspn(why.message, ";\n"), why.message);
    return build;
}

static bool judge_all(const Followed *followed, const Bisection *bisections, const char *commit,
                      Error *error)
{
    VariantId variant = variant_of(bisections);
    Build *build = build_commit(followed, commit, variant);
    bool ok = true;
    array_each (bisection, bisections)
        if (ok && variant_of(bisection) == variant &&
            stored_verdict(bisection, commit) == VERDICT_UNKNOWN &&
            (bisection->runs > 0 || strcmp(commit, bisection->crashing) == 0))
            ok = judge_one(followed, bisection, commit, build, error);
    build_close(build);
    return ok;
}

static bool conclude(const Followed *followed, const Bisection *bisection, Bisect *bisect,
                     Error *error)
{
    AUTO_FREE char *subject =
        bisect->commit ? repository_subject(followed->origin, bisect->commit) : NULL;
    Bisected result =
        subject ? (Bisected){bisect->commit, subject} : (Bisected){"", bisect->reason.message};
    bool is_news = store_end_bisection(campaign_begin(followed->campaign), bisection->id, &result);
    if (!campaign_end(followed->campaign, error))
        return false;
    CrashId id = crash_id(bisection->crash.bucket);
    const char *verb = bisection->is_fix ? "fixed" : "introduced";
    if (is_news && subject)
        log_line(LOG_PROGRESS, "%s: crash %s was %s by commit %.12s: %s", followed->name, id.text,
                 verb, result.commit, subject);
    else if (is_news)
        log_line(LOG_PROGRESS, "%s: cannot name the commit that %s crash %s: %s", followed->name,
                 verb, id.text, result.note);
    return true;
}

/* The disk may be full, or the cache cleared. So only a second failure, after a fetch, is final. */
static bool try_again_later(Followed *followed, const Bisection *bisection, const Bisect *bisect,
                            Error *error)
{
    followed->failed_bisection = bisection->id;
    followed->poll_at = 0;
    return fail(error, "%s", bisect->reason.message);
}

bool followed_bisect(Followed *followed, bool *has_worked, Error *error)
{
    Bisection *bisections =
        store_read_bisections(campaign_begin(followed->campaign), JUDGED_AT_ONCE_MAX);
    bool ok = campaign_end(followed->campaign, error);
    *has_worked = ok && bisections;
    Replay replay = {bisections};
    Bisect bisect = {followed->origin, recall, &replay};
    if (*has_worked)
        replay_bisection(&bisect, bisections);
    if (bisect.state == BISECT_BROKEN_OFF)
        ok = judge_all(followed, bisections, replay.wanted, error);
    else if (*has_worked && bisect.state == BISECT_FAILED &&
             followed->failed_bisection != bisections->id)
        ok = try_again_later(followed, bisections, &bisect, error);
    else if (*has_worked && !followed->watchdog->stop)
        ok = conclude(followed, bisections, &bisect, error);
    bisect_free(&bisect);
    free(replay.wanted);
    bisections_free(bisections);
    return ok;
}
