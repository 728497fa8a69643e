#include "worker/triage/dedup.h"

#include "common/clock.h"
#include "common/hash.h"
#include "worker/program/verbatim.h"
#include "worker/triage/compare.h"
#include "worker/triage/damage.h"
#include "worker/triage/history.h"
#include "worker/triage/fast_minimize.h"

enum {
    SAMPLINGS_MAX = 2,
    UNSURE_SAMPLINGS_MAX = 6,
    SUSPECTS_MAX = 100 * 1000,
    /* Of the time, for what is not a new crash; and of that, for runs that met a limit. */
    SHARE_PERCENT = 3,
    LIMIT_SHARE_PERCENT = 1,
    /* A campaign's first seconds are its most fruitful. */
    FIRST_LIMIT_MICROSECONDS = 10 * 1000 * 1000,
};

static const Patience USUAL = {.tries = 1, .milliseconds = 500, .seconds = 20};
static const Patience SECOND_LOOK = {.tries = 2, .milliseconds = 500, .seconds = 20};
/* For filling the memory, and for a crash that the sanitized binary is slow to reach. */
static const Patience LONG_LOOK = {.tries = 1, .milliseconds = 5000, .seconds = 20};

/* Runs that look alike before they are verified. */
typedef struct {
    uint64_t key;
    uint64_t bucket; /* of the last that was verified, or 0 */
    bool is_flaky;
    bool took_prelude; /* to replay, so a plainer script is worth having */
    uint64_t hits;
    uint64_t due_at; /* in hits: ever more seldom, but two bugs can look alike */
} Suspect;

typedef struct {
    uint64_t key; /* the bucket */
    uint32_t samplings;
    uint64_t unsent_hits;
} Bucket;

typedef struct {
    const Program *program;
    const Run *run;
    const History *history;
    const Attribute *culprit;
    Rehearsal rehearsal;
    enum { SAMPLE_AS_USUAL, SAMPLE_IF_NEW, SAMPLE_ALWAYS } sampling;
} Sighting;

struct Triage {
    FuzzState *state;
    Replayer *replayer;
    Tracer *tracer;
    History fast_history;
    History sanitized_history;
    Suspect *suspects;
    Damage *damages;
    Bucket *buckets;
    Buffer script;
    uint64_t rehearsed; /* executions that have not been taken yet */
    /* The clock's times from which there is a share to spend again. */
    uint64_t next_spare;
    uint64_t next_limit;
};

Triage *triage_new(const Build *build, FuzzState *state, const atomic_bool *stop)
{
    Triage *triage = allocate(sizeof *triage);
    triage->state = state;
    triage->replayer = replayer_new(build, stop);
    triage->tracer = tracer_new(triage->replayer, state->known->language);
    replayer_try_binaries(triage->replayer);
    triage->next_spare = clock_microseconds();
    triage->next_limit = clock_microseconds() + FIRST_LIMIT_MICROSECONDS;
    return triage;
}

void triage_free(Triage *triage)
{
    if (!triage)
        return;
    tracer_free(triage->tracer);
    replayer_free(triage->replayer);
    history_free(&triage->fast_history);
    history_free(&triage->sanitized_history);
    hmfree(triage->suspects);
    damages_free(&triage->damages);
    hmfree(triage->buckets);
    buffer_free(&triage->script);
    free(triage);
}

bool triage_check(const Triage *triage, Error *error)
{
    return replayer_check(triage->replayer, error);
}

static bool has_spare_time(const Triage *triage)
{
    return clock_microseconds() >= triage->next_spare && !replayer_is_hurried(triage->replayer);
}

static Bucket *bucket_of(Triage *triage, uint64_t bucket)
{
    if (hmgeti(triage->buckets, bucket) < 0)
        hmputs(triage->buckets, (Bucket){bucket});
    return hmgetp(triage->buckets, bucket);
}

static void publish(Triage *triage, CrashRecord *crash)
{
    if (crash->reproducer.script.size > CRASH_SCRIPT_SIZE_MAX) {
        buffer_truncate(&crash->report, MIN(crash->report.size, REPORT_SIZE_MAX / 2));
        buffer_printf(&crash->report, "\nThe script had %zu bytes, and only its start is kept.\n",
                      crash->reproducer.script.size);
        buffer_truncate(&crash->reproducer.script, CRASH_SCRIPT_SIZE_MAX);
    }
    state_publish(triage->state, (Record){RECORD_CRASH, .crash = *crash});
    *crash = (CrashRecord){0};
}

static bool is_replayed(Triage *triage, uint64_t bucket)
{
    const KnownCrash *best = hmgetp_null(triage->state->crashes, bucket);
    return best && best->replays;
}

static bool is_worth_sampling(Triage *triage, const Sighting *sighting, const Inquest *inquest)
{
    const KnownCrash *best = hmgetp_null(triage->state->crashes, inquest->bucket);
    Bucket *bucket = bucket_of(triage, inquest->bucket);
    if (!best || !best->replays || sighting->sampling == SAMPLE_ALWAYS)
        return bucket->samplings < UNSURE_SAMPLINGS_MAX;
    return sighting->sampling == SAMPLE_AS_USUAL && !crash_class_is_hidden(inquest->crash.class) &&
           has_spare_time(triage) &&
           bucket->samplings < (best->is_sure ? SAMPLINGS_MAX : UNSURE_SAMPLINGS_MAX);
}

typedef struct {
    uint64_t bucket; /* 0 if it did not crash */
    bool is_new;
    /* If it did not: */
    bool was_cut_short;
    uint32_t tries;
} Finding;

/* Being stopped at a limit does not explain a crash of another sort. */
static bool is_cut_short(const CrashRecord *replay, const CrashRecord *seen)
{
    return seen && !crash_is_limit(seen) && crash_is_limit(replay) && !replay->stack;
}

/* `seen` is NULL for a run that met a limit itself. */
static Finding verify(Triage *triage, const Sighting *sighting, const CrashRecord *seen,
                      Patience patience)
{
    const Knowledge *known = triage->state->known;
    const Program *program = sighting->program;
    Inquest inquest;
    sample_write(known, program, &triage->script);
    if (!inquest_open(&inquest, triage->replayer, text_of_buffer(&triage->script), patience))
        return (Finding){.tries = inquest.tries};
    if (is_cut_short(&inquest.crash, seen)) {
        inquest_abandon(&inquest);
        return (Finding){.was_cut_short = true, .tries = inquest.tries};
    }
    if (!is_worth_sampling(triage, sighting, &inquest)) {
        inquest_abandon(&inquest);
        return (Finding){inquest.bucket};
    }
    bucket_of(triage, inquest.bucket)->samplings++;
    CrashRecord crash = sample_make(known, program, sighting->rehearsal, &inquest);
    Finding finding = {crash.bucket, !is_replayed(triage, crash.bucket) && crash.reproduced > 0 &&
                                         !crash_class_is_hidden(crash.class)};
    publish(triage, &crash);
    return finding;
}

static Finding verify_with_history(Triage *triage, const Sighting *sighting,
                                   const CrashRecord *seen)
{
    Program joined = {0};
    Finding finding = {0};
    if (sighting->run->age > 0 && tracer_join(triage->tracer, sighting->history, sighting->run->age,
                                              sighting->program, &joined))
        finding = verify(triage, &(Sighting){&joined}, seen, USUAL);
    program_free(&joined);
    return finding;
}

static void join_prelude(const Triage *triage, const Run *run, Program *joined)
{
    const Language *language = triage->state->known->language;
    program_from_run(joined, &language->syntax, text_of_buffer(&language->prelude),
                     text_of_buffer(&run->request.script), text_of_buffer(&run->request.query));
}

/* The crash may have come of a probe, or of what the prelude did to a value to answer for it. */
static Finding verify_with_prelude(Triage *triage, const Run *run, const CrashRecord *seen)
{
    Program joined = {0};
    join_prelude(triage, run, &joined);
    Finding finding = verify(triage, &(Sighting){&joined, .sampling = SAMPLE_IF_NEW}, seen, USUAL);
    program_free(&joined);
    return finding;
}

static bool read_sighting(Triage *triage, const Run *run, CrashRecord *seen)
{
    if (run->outcome != OUTCOME_HEAP_DAMAGED)
        return replayer_read(triage->replayer, run, seen);
    *seen = (CrashRecord){hash_string(0, "heap-damage"), string_copy("heap-damage"),
                          CRASH_MEMORY_WRITE};
    buffer_add_string(&seen->report, "The build without a sanitizer found its heap overwritten.\n");
    return true;
}

/* A crash without a stack goes by the last call that it takes, if there is one. */
static void blame_last_call(Knowledge *known, const Program *reduced, CrashRecord *crash)
{
    for (Variable at = program_length(reduced); at-- > 0 && !crash->frames;) {
        const Attribute *call = knowledge_attribute_at(known, reduced, at);
        if (!call)
            continue;
        const AttributeKey *key = &call->key;
        arrput(crash->frames, call->has_receiver
                                  ? string_format("%s.%s", key->owner, key->name)
                                  : string_copy_part(key->name, strcspn(key->name, "\n")));
        crash->bucket = hash_string(crash->bucket, crash->frames[0]);
    }
}

/* What never replays is reduced if the fast binary repeats it, and otherwise kept as it was run.
 * Returns its bucket. */
static uint64_t keep_flaky(Triage *triage, const Sighting *sighting, CrashRecord *seen)
{
    Knowledge *known = triage->state->known;
    Program program = {0};
    program_copy(&program, sighting->program);
    if (sample_rehearse(known, &program, sighting->rehearsal, EFFORT_THOROUGH))
        blame_last_call(known, &program, seen);
    else if (sighting->run->request.query.size > 0)
        join_prelude(triage, sighting->run, &program);
    sample_write(known, &program, &seen->reproducer.script);
    program_free(&program);
    uint64_t bucket = seen->bucket;
    if (!is_replayed(triage, bucket))
        publish(triage, seen);
    return bucket;
}

/* For a run that its own program, run once, does not explain. */
static Finding look_further(Triage *triage, const Sighting *sighting, Suspect *suspect,
                            CrashRecord *seen, Finding finding)
{
    if (finding.was_cut_short) {
        finding = verify(triage, sighting, seen, LONG_LOOK);
        seen->attempts += finding.tries;
    }
    if (!finding.bucket && !finding.was_cut_short && sighting->run->request.query.size > 0) {
        finding = verify_with_prelude(triage, sighting->run, seen);
        suspect->took_prelude = finding.bucket != 0;
        seen->attempts += finding.tries;
    }
    /* Only a report shows that there is something to find, which is worth going over the share. */
    if (!finding.bucket && !finding.was_cut_short && (seen->frames || has_spare_time(triage))) {
        finding = verify_with_history(triage, sighting, seen);
        if (!finding.bucket)
            finding = verify(triage, sighting, seen, SECOND_LOOK);
        seen->attempts += finding.tries;
    }
    return finding;
}

static bool investigate(Triage *triage, Sighting sighting, Suspect *suspect, CrashRecord *seen)
{
    sighting.sampling = suspect->took_prelude ? SAMPLE_ALWAYS : SAMPLE_AS_USUAL;
    Finding finding = verify(triage, &sighting, seen, USUAL);
    seen->attempts = finding.tries;
    suspect->took_prelude &= !finding.bucket;
    bool is_unexplained = !finding.bucket && (!suspect->bucket || suspect->is_flaky);
    if (is_unexplained)
        finding = look_further(triage, &sighting, suspect, seen, finding);
    if (finding.bucket || is_unexplained) {
        suspect->is_flaky = !finding.bucket;
        suspect->bucket = finding.bucket ? finding.bucket : keep_flaky(triage, &sighting, seen);
    }
    return finding.is_new;
}

/* 0 if the fast binary does not repeat it. */
static uint64_t key_of_damage(Triage *triage, const Sighting *sighting)
{
    uint64_t site = sighting->run->site;
    uint64_t key = damage_find(triage->damages, sighting->program, site);
    if (key)
        return key;
    Program reduced = {0};
    program_copy(&reduced, sighting->program);
    if (sample_rehearse(triage->state->known, &reduced, sighting->rehearsal, EFFORT_MODERATE))
        key = damage_add(&triage->damages, &reduced, site);
    program_free(&reduced);
    return key;
}

static uint64_t key_of(Triage *triage, const Sighting *sighting, const CrashRecord *seen)
{
    const Run *run = sighting->run;
    if (run->outcome == OUTCOME_SIGNALLED && run->site != 0)
        return run->site;
    if (seen->frames)
        return seen->bucket;
    uint64_t key = run->outcome == OUTCOME_HEAP_DAMAGED ? key_of_damage(triage, sighting) : 0;
    if (key)
        return key;
    return run->site + run->outcome +
           (sighting->culprit ? attribute_key_hash(&sighting->culprit->key) : 0);
}

static Suspect *find_suspect(Triage *triage, uint64_t key)
{
    if (hmlen(triage->suspects) >= SUSPECTS_MAX)
        hmfree(triage->suspects);
    if (hmgeti(triage->suspects, key) < 0)
        hmputs(triage->suspects, (Suspect){key});
    return hmgetp(triage->suspects, key);
}

static bool take_crash(Triage *triage, const Sighting *sighting)
{
    CrashRecord seen;
    bool is_new = false;
    if (!read_sighting(triage, sighting->run, &seen))
        return false;
    Suspect *suspect = find_suspect(triage, key_of(triage, sighting, &seen));
    bool is_urgent =
        ++suspect->hits == 1 || suspect->took_prelude || (suspect->is_flaky && seen.frames);
    if (suspect->hits >= suspect->due_at && (is_urgent || has_spare_time(triage))) {
        uint64_t start = clock_microseconds();
        is_new = investigate(triage, *sighting, suspect, &seen);
        suspect->due_at = 2 * suspect->hits;
        if (!is_new)
            triage->next_spare += (clock_microseconds() - start) * 100 / SHARE_PERCENT;
    }
    bucket_of(triage, suspect->bucket)->unsent_hits++;
    crash_record_free(&seen);
    return is_new;
}

/* Most of these only met the fuzzer's own tight limits, and end well without them. */
static bool sample_limit(Triage *triage, const Sighting *sighting)
{
    uint64_t start = clock_microseconds();
    if (start < triage->next_limit || replayer_is_hurried(triage->replayer))
        return false;
    bool has_filled_memory = sighting->run->outcome == OUTCOME_OUT_OF_MEMORY;
    Patience patience = has_filled_memory ? LONG_LOOK : USUAL;
    patience.has_filled_memory = has_filled_memory;
    Finding finding = verify(triage, sighting, NULL, patience);
    triage->next_limit = start + (clock_microseconds() - start) * 100 / LIMIT_SHARE_PERCENT;
    if (finding.bucket)
        bucket_of(triage, finding.bucket)->unsent_hits++;
    return finding.is_new;
}

static bool take(Triage *triage, History *history, Sighting sighting)
{
    Outcome outcome = sighting.run->outcome;
    bool is_new = false;
    sighting.history = history;
    if (outcome == OUTCOME_TIMED_OUT || outcome == OUTCOME_OUT_OF_MEMORY)
        is_new = sample_limit(triage, &sighting);
    else if (outcome > OUTCOME_RAISED)
        is_new = take_crash(triage, &sighting);
    history_add(history, sighting.program, sighting.run);
    return is_new;
}

bool triage_run(Triage *triage, const Program *program, const Run *run, const Attribute *culprit)
{
    Sighting sighting = {program, run, .culprit = culprit};
    if (run->site != 0)
        sighting.rehearsal = (Rehearsal){triage->state->executor, run, &triage->rehearsed};
    return take(triage, &triage->fast_history, sighting);
}

static void take_watched(void *triage, const Program *program, const Run *run)
{
    triage_run(triage, program, run, NULL);
}

void triage_watch(Triage *triage, Runner *runner)
{
    runner->watcher = take_watched;
    runner->watcher_context = triage;
}

bool triage_sanitized_run(Triage *triage, const Program *program, const Run *run)
{
    return take(triage, &triage->sanitized_history, (Sighting){program, run});
}

void triage_take_counts(Triage *triage, Counters *counters)
{
    counters->execs += replayer_take_execs(triage->replayer) + tracer_take_execs(triage->tracer) +
                       triage->rehearsed;
    triage->rehearsed = 0;
    for (ptrdiff_t i = 0; i < hmlen(triage->buckets); i++) {
        Bucket *bucket = &triage->buckets[i];
        if (bucket->unsent_hits > 0)
            arrput(counters->crashes, ((CrashCount){bucket->key, bucket->unsent_hits}));
        bucket->unsent_hits = 0;
    }
}
