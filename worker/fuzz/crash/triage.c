#include "worker/fuzz/crash/triage.h"

#include "worker/fuzz/crash/verifier.h"
#include "worker/fuzz/minimize.h"
#include "worker/program/encoding.h"
#include "worker/program/lift.h"

enum { MINIMIZATIONS_MAX = 2, UNSURE_MINIMIZATIONS_MAX = 6, SUSPECTS_MAX = 100 * 1000 };

/* Runs that look alike before they are verified. */
typedef struct {
    uint64_t key;
    uint64_t bucket; /* of the last that was verified, or 0 */
    uint64_t hits;
} Suspect;

typedef struct {
    uint64_t key; /* the bucket */
    uint32_t minimizations;
    uint64_t unsent_hits;
} Bucket;

struct Triage {
    Library *library;
    Verifier *verifier;
    Suspect *suspects;
    Bucket *buckets;
    Lifter lifter;
    Buffer script;
};

Triage *triage_new(const Build *build, Library *library, const atomic_bool *stop)
{
    Triage *triage = allocate(sizeof *triage);
    triage->library = library;
    triage->verifier = verifier_new(build, stop);
    triage->lifter.syntax = &library->known->language->syntax;
    triage->lifter.context = library->known;
    return triage;
}

void triage_free(Triage *triage)
{
    if (!triage)
        return;
    verifier_free(triage->verifier);
    hmfree(triage->suspects);
    hmfree(triage->buckets);
    buffer_free(&triage->script);
    free(triage);
}

bool triage_check(const Triage *triage, Error *error)
{
    return verifier_check(triage->verifier, error);
}

static const char *type_name(const void *known, TypeId type)
{
    return ((const Knowledge *)known)->types[type].name;
}

static bool crashes(Triage *triage, const Program *program, Style style, CrashRecord *crash)
{
    triage->lifter.style = style;
    triage->lifter.type_name = style == STYLE_READABLE ? type_name : NULL;
    lift_program(&triage->lifter, program, &triage->script);
    if (!verifier_run(triage->verifier, BINARY_SANITIZED, text_of_buffer(&triage->script), crash))
        return false;
    buffer_add_text(&crash->script, text_of_buffer(&triage->script));
    return true;
}

/* If the program crashes in the same bucket, its sample replaces the given one. */
static bool resample(Triage *triage, const Program *program, Style style, CrashRecord *crash)
{
    CrashRecord other;
    bool is_same = crashes(triage, program, style, &other) && other.bucket == crash->bucket;
    crash_record_free(is_same ? crash : &other);
    if (is_same)
        *crash = other;
    return is_same;
}

typedef struct {
    Triage *triage;
    CrashRecord *crash;
} Reducing;

static bool keeps_bucket(void *context, const Program *candidate)
{
    Reducing *reducing = context;
    return resample(reducing->triage, candidate, STYLE_PLAIN, reducing->crash);
}

static void report(Triage *triage, const Program *found, CrashRecord *crash)
{
    Program program = {0};
    program_copy(&program, found);
    minimize(&program, crash_class_is_hidden(crash->class) ? EFFORT_QUICK : EFFORT_THOROUGH,
             keeps_bucket, &(Reducing){triage, crash});
    resample(triage, &program, STYLE_READABLE, crash);
    program_encode(&program, &crash->encoding);
    program_free(&program);
    verifier_confirm(triage->verifier, crash);
    library_publish(triage->library, (Record){RECORD_CRASH, .crash = *crash});
    *crash = (CrashRecord){0};
}

static Bucket *bucket_of(Triage *triage, uint64_t bucket)
{
    if (hmgeti(triage->buckets, bucket) < 0)
        hmputs(triage->buckets, (Bucket){bucket});
    return hmgetp(triage->buckets, bucket);
}

static bool is_worth_reporting(Triage *triage, const CrashRecord *crash)
{
    const KnownCrash *best = hmgetp_null(triage->library->crashes, crash->bucket);
    uint32_t allowed = best && best->is_sure ? MINIMIZATIONS_MAX : UNSURE_MINIMIZATIONS_MAX;
    if (best && crash_class_is_hidden(crash->class))
        return false;
    return bucket_of(triage, crash->bucket)->minimizations++ < allowed;
}

/* What crashed once and never again is kept as it was, marked flaky. */
static void report_flaky(Triage *triage, const Run *run, CrashRecord *seen)
{
    if (hmgeti(triage->library->crashes, seen->bucket) >= 0)
        return;
    buffer_add_text(&seen->script, text_of_buffer(&run->script));
    seen->attempts = 1;
    library_publish(triage->library, (Record){RECORD_CRASH, .crash = *seen});
    *seen = (CrashRecord){0};
}

static uint64_t key_of(const Run *run, const CrashRecord *seen, const Attribute *culprit)
{
    if (run->outcome == OUTCOME_SIGNALLED && run->site != 0)
        return run->site;
    if (seen->frames)
        return seen->bucket;
    return run->site + run->outcome + (culprit ? attribute_key_hash(&culprit->key) : 0);
}

static Suspect *find_suspect(Triage *triage, uint64_t key)
{
    if (hmlen(triage->suspects) >= SUSPECTS_MAX)
        hmfree(triage->suspects);
    if (hmgeti(triage->suspects, key) < 0)
        hmputs(triage->suspects, (Suspect){key});
    return hmgetp(triage->suspects, key);
}

static bool verify(Triage *triage, const Program *program, Suspect *suspect)
{
    CrashRecord crash;
    bool is_new = false;
    if (crashes(triage, program, STYLE_PLAIN, &crash)) {
        suspect->bucket = crash.bucket;
        is_new = hmgeti(triage->library->crashes, crash.bucket) < 0 &&
                 !crash_class_is_hidden(crash.class);
        if (is_worth_reporting(triage, &crash))
            report(triage, program, &crash);
    }
    crash_record_free(&crash);
    return is_new;
}

bool triage_run(Triage *triage, const Program *program, const Run *run, const Attribute *culprit)
{
    CrashRecord seen = {0};
    bool has_report = run->site == 0 && verifier_read(triage->verifier, run, &seen);
    if (!has_report && run->site == 0 && run->outcome != OUTCOME_HEAP_DAMAGED)
        return false;
    Suspect *suspect = find_suspect(triage, key_of(run, &seen, culprit));
    suspect->hits++;
    /* Ever more seldom, since two bugs can look alike. */
    bool is_due = (suspect->hits & (suspect->hits - 1)) == 0;
    bool is_new = is_due && verify(triage, program, suspect);
    if (suspect->bucket)
        bucket_of(triage, suspect->bucket)->unsent_hits++;
    else if (has_report && is_due)
        report_flaky(triage, run, &seen);
    crash_record_free(&seen);
    return is_new;
}

void triage_take_counts(Triage *triage, Counters *counters)
{
    counters->execs += verifier_take_execs(triage->verifier);
    for (ptrdiff_t i = 0; i < hmlen(triage->buckets); i++) {
        Bucket *bucket = &triage->buckets[i];
        if (bucket->unsent_hits > 0)
            arrput(counters->crashes, ((CrashCount){bucket->key, bucket->unsent_hits}));
        bucket->unsent_hits = 0;
    }
}
