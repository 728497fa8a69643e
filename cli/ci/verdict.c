#include "cli/ci/verdict.h"

#include "common/containers.h"
#include "common/log.h"
#include "proto/crash.h"
#include "worker/triage/compare.h"
#include "worker/triage/renamed.h"

enum {
    MILLISECONDS = 10 * 1000,
    HEAD_TRIES = 5,
    /* For a script that crashed the change in every run, and for one that did not. */
    BASE_TRIES = 20,
    FLAKY_BASE_TRIES = 200,
};

/* Time and memory depend on the runner, and an abort on purpose is no bug. */
static bool can_fail_a_change(const CrashRecord *crash)
{
    return !crash_class_is_hidden(crash->class) || crash->class == CRASH_STACK_EXHAUSTION;
}

/* The record is empty if the script does not crash. */
static CrashRecord replay(Triage *triage, const Reproducer *reproducer, uint32_t tries)
{
    RawCrash raw = {text_of_buffer(&reproducer->script), reproducer->options};
    return triage_crash(triage, &raw, &(TriageOptions){{tries, MILLISECONDS}}).crash;
}

/* A base that cannot run scripts would seem to survive them all. */
static bool has_working_base(Verdict *verdict)
{
    const Build *base = verdict->base ? NULL : change_base(verdict->change);
    if (base)
        verdict->base = triage_new(base, NULL, NULL);
    Error error;
    bool works = verdict->base && replayer_check(triage_replayer(verdict->base), &error);
    if (base && !works)
        log_line(LOG_WARNING, "the base does not run: %s", error.message);
    return works;
}

typedef enum {
    SCRIPT_HARMLESS,
    SCRIPT_NEW,
    SCRIPT_UNJUDGED,
    SCRIPT_OTHER_OLD_BUG, /* the base has another, so the script must not be shown */
    SCRIPT_OLD,
} Judgement;

/* After an oracle has not seen the bug on the base. It reports no other crash, and looks only at
 * the function of the site, which the change may have renamed. */
static bool is_hidden_on_base(Verdict *verdict, const CrashRecord *now)
{
    const Oracle *oracle = oracle_of(&now->reproducer.options);
    ReplayOptions options = replay_options(&now->reproducer.options, MILLISECONDS);
    if (oracle == &CRASH_ORACLE)
        return false;
    if (replayer_was_blinded(triage_replayer(verdict->base), options))
        return true;
    CrashRecord other = replay(verdict->base, &(Reproducer){now->reproducer.script}, 1);
    if (!other.kind && now->class != CRASH_WRONG_RESULT) {
        options.run.site = NULL;
        AUTO_STRINGS char **sites =
            oracle_find_sites(oracle, triage_replayer(verdict->head),
                              text_of_buffer(&now->reproducer.script), options);
        other = triage_renamed(verdict->base, now, sites, &(TriageOptions){{1, MILLISECONDS}});
    }
    bool is_hidden = other.kind;
    crash_record_free(&other);
    return is_hidden;
}

/* An optional variant shows only by running that it does not start. */
static bool base_can_run(Verdict *verdict, const Reproducer *reproducer)
{
    return has_working_base(verdict) && replayer_can_run(triage_replayer(verdict->base),
                                                         replay_options(&reproducer->options, 0));
}

/* Fills in what the script does on the change, for the caller to free. */
static Judgement judge_script(Verdict *verdict, const Reproducer *reproducer, CrashRecord *now)
{
    *now = replay(verdict->head, reproducer, HEAD_TRIES);
    if (!now->kind || !can_fail_a_change(now) || now->reproduced == 0)
        return SCRIPT_HARMLESS;
    if (!base_can_run(verdict, &now->reproducer))
        return SCRIPT_UNJUDGED;
    CrashRecord before = replay(verdict->base, &now->reproducer,
                                now->reproduced == now->attempts ? BASE_TRIES : FLAKY_BASE_TRIES);
    Judgement judgement = base_can_run(verdict, &now->reproducer) ? SCRIPT_NEW : SCRIPT_UNJUDGED;
    if (before.kind)
        judgement = crashes_are_one_bug(verdict->change->head, now, &before) ? SCRIPT_OLD
                                                                             : SCRIPT_OTHER_OLD_BUG;
    else if (judgement == SCRIPT_NEW && is_hidden_on_base(verdict, now))
        judgement = SCRIPT_OTHER_OLD_BUG;
    crash_record_free(&before);
    return judgement;
}

static const CrashRecord *reproducer_at(const Bucket *bucket, size_t index)
{
    return index == 0 ? &bucket->best : &bucket->others[index - 1];
}

static void suspect_free(Bucket *suspect)
{
    crash_record_free(&suspect->best);
    array_each (other, suspect->others)
        crash_record_free(other);
    arrfree(suspect->others);
}

static void add_old(Verdict *verdict, const Bucket *bucket)
{
    arrput(verdict->old, bucket->best.bucket);
    if (!array_contains(verdict->old_bugs, bucket->bug))
        arrput(verdict->old_bugs, bucket->bug);
}

static void judge_bucket(Verdict *verdict, const Bucket *bucket)
{
    Bucket suspect = {.bug = bucket->bug,
                      .state = "new",
                      .link = "",
                      .hits = bucket->hits,
                      .second = bucket->second};
    Judgement worst = SCRIPT_HARMLESS;
    for (size_t i = 0; i <= arrlenu(bucket->others) && worst != SCRIPT_OLD; i++) {
        CrashRecord now;
        Judgement judgement = judge_script(verdict, &reproducer_at(bucket, i)->reproducer, &now);
        worst = MAX(worst, judgement);
        crash_copy_cause(&now, &reproducer_at(bucket, i)->cause);
        now.bucket = bucket->best.bucket;
        if (judgement != SCRIPT_NEW)
            crash_record_free(&now);
        else if (suspect.best.kind)
            arrput(suspect.others, now);
        else
            suspect.best = now;
    }
    if (suspect.best.kind && worst != SCRIPT_OLD) {
        arrput(verdict->suspects, suspect);
        return;
    }
    suspect_free(&suspect);
    verdict->unjudged += worst == SCRIPT_UNJUDGED;
    if (worst > SCRIPT_UNJUDGED)
        add_old(verdict, bucket);
}

bool verdict_judge(Verdict *verdict, const Bucket *buckets, Error *error)
{
    if (!verdict->head)
        verdict->head = triage_new(verdict->change->head, NULL, NULL);
    verdict->unjudged = 0;
    array_each (bucket, buckets)
        if (can_fail_a_change(&bucket->best) && !array_contains(verdict->old, bucket->best.bucket))
            judge_bucket(verdict, bucket);
    return replayer_check(triage_replayer(verdict->head), error);
}

static uint64_t bucket_on_head(Verdict *verdict, const Reproducer *reproducer)
{
    CrashRecord crash = replay(verdict->head, reproducer, HEAD_TRIES);
    uint64_t bucket = crash.kind ? crash.bucket : 0;
    crash_record_free(&crash);
    return bucket;
}

static bool look_alike(const CrashRecord *crash, const CrashRecord *other)
{
    return crash->bucket == other->bucket ||
           (crash->frames && other->frames && strcmp(crash->kind, other->kind) == 0 &&
            strcmp(crash->frames[0], other->frames[0]) == 0);
}

/* A bucket may go by a line or a message that the change has altered. The base's script then tells
 * what the bucket is called on the change. */
static bool base_has(Verdict *verdict, const CrashRecord *suspect, const Bucket *bucket)
{
    if (!look_alike(suspect, &bucket->best))
        return false;
    uint64_t own = bucket_on_head(verdict, &suspect->reproducer);
    bool has = false;
    for (size_t i = 0; i <= arrlenu(bucket->others) && !has; i++) {
        const Reproducer *reproducer = &reproducer_at(bucket, i)->reproducer;
        CrashRecord crash = replay(verdict->base, reproducer, HEAD_TRIES);
        has = crash.kind && (crash.bucket == suspect->bucket || crash.bucket == own ||
                             (own != 0 && look_alike(suspect, &crash) &&
                              bucket_on_head(verdict, reproducer) == own));
        crash_record_free(&crash);
    }
    return has;
}

bool verdict_acquit(Verdict *verdict, const Bucket *buckets, Error *error)
{
    array_each (bucket, buckets) {
        for (size_t i = arrlenu(verdict->suspects); i-- > 0;) {
            if (!base_has(verdict, &verdict->suspects[i].best, bucket))
                continue;
            add_old(verdict, &verdict->suspects[i]);
            suspect_free(&verdict->suspects[i]);
            arrdel(verdict->suspects, i);
        }
    }
    return replayer_check(triage_replayer(verdict->base), error);
}

void verdict_free(Verdict *verdict)
{
    triage_free(verdict->head);
    triage_free(verdict->base);
    array_each (suspect, verdict->suspects)
        suspect_free(suspect);
    arrfree(verdict->suspects);
    arrfree(verdict->old);
    arrfree(verdict->old_bugs);
}
