#include "master/retarget.h"

#include "common/containers.h"
#include "common/rng.h"
#include "master/buckets.h"
#include "master/intake.h"
#include "master/store/crashes.h"
#include "master/store/retarget.h"

enum { UNRELIABLE_RETESTS = 10, SECOND = 1000 * 1000 };

static bool rerun_corpus(const Intake *intake, const Retester *retester, Error *error)
{
    Record record;
    bool ok = true;
    for (uint64_t number = 0; ok && store_next_program(intake->store, &number, &record);) {
        ok = retester->rerun(retester->context, &record.program, error);
        intake_share(intake, &record.program, number, false);
        store_update_program(intake->store, &record.program);
        record_free(&record);
    }
    return ok;
}

typedef struct {
    const Intake *intake;
    const Retester *retester;
    CrashRecord *others; /* what scripts ran into in place of their own bugs */
} Review;

static bool is_same_bug(const Review *review, const CrashRecord *sample, const CrashRecord *now)
{
    if (!now->kind)
        return false;
    if (crash_class_is_hidden(now->class) || crash_class_is_hidden(sample->class))
        return now->class == sample->class;
    return store_resolve_alias(review->intake->store, now->bucket) == sample->bucket ||
           review->retester->is_same_bug(review->retester->context, sample, now);
}

/* The script may have been stopped before it came to its bug. */
static bool met_limit(const CrashRecord *now)
{
    return now->kind && crash_class_is_hidden(now->class) && now->class != CRASH_DELIBERATE_ABORT;
}

static Fate fate_of(const Review *review, const Bucket *bucket, const CrashRecord *now)
{
    if (is_same_bug(review, &bucket->sample, now))
        return strcmp(bucket->state, "fixed") == 0 ? FATE_CAME_BACK : FATE_REMAINS;
    if (bucket->sample.reproduced == 0 || met_limit(now))
        return FATE_UNKNOWN;
    bool is_settled =
        strcmp(bucket->state, "ignored") == 0 || strcmp(bucket->state, "duplicate") == 0;
    return is_settled ? FATE_GONE : FATE_FIXED;
}

static bool run_sample(const Review *review, const CrashRecord *sample, CrashRecord *now,
                       Error *error)
{
    bool is_unreliable = sample->reproduced > 0 && sample->reproduced < sample->attempts;
    for (int left = is_unreliable ? UNRELIABLE_RETESTS : 1; left > 0; left--) {
        crash_record_free(now);
        *now = (CrashRecord){0};
        if (!review->retester->retest(review->retester->context, sample, now, error))
            return false;
        if (met_limit(now) || is_same_bug(review, sample, now))
            break;
    }
    return true;
}

static bool retest(Review *review, const Bucket *bucket, Error *error)
{
    const Intake *intake = review->intake;
    CrashRecord now = {0};
    uint64_t key = bucket->sample.bucket;
    if (!run_sample(review, &bucket->sample, &now, error))
        return false;
    Fate fate = fate_of(review, bucket, &now);
    bool happens = fate == FATE_REMAINS || fate == FATE_CAME_BACK;
    if (fate == FATE_FIXED)
        store_set_fixed(intake->store, key);
    if (happens && now.reproduced > 0)
        intake_retest(intake, &bucket->sample, &now);
    if (happens)
        store_count_hits(intake->store, &(CrashCount){key, 1});
    review->retester->note(review->retester->context, &bucket->sample, fate);
    if (!happens && crash_is_listed(&now))
        arrput(review->others, now);
    else
        crash_record_free(&now);
    return true;
}

static bool retest_crashes(const Intake *intake, const Retester *retester, Error *error)
{
    bool ok = true;
    Review review = {intake, retester};
    Bucket *buckets = store_read_buckets(intake->store, true);
    array_each (bucket, buckets)
        ok = ok && retest(&review, bucket, error);
    buckets_free(buckets);
    /* These come last, since they may change buckets that were read above. */
    array_each (other, review.others) {
        if (ok && intake_crash(intake, other))
            retester->note(retester->context, other, FATE_NEW);
        intake_hits(intake, &(CrashCount){other->bucket, 1});
        crash_record_free(other);
    }
    arrfree(review.others);
    return ok;
}

bool campaign_retarget(Store *store, const BuildFacts *build, const Retester *retester,
                       Figures *figures, Error *error)
{
    Intake intake = {store, figures, allocate(EDGES_MAX * sizeof(EdgeState))};
    store_begin(store);
    store_read_figures(store, figures);
    intake.second = figures->progress.microseconds / SECOND;
    store_change_build(store, build);
    random_bytes(&figures->epoch, sizeof figures->epoch);
    figures->progress.edges = 0;
    figures->progress.edges_total = build->edge_count;
    bool ok = rerun_corpus(&intake, retester, error) && retest_crashes(&intake, retester, error);
    free(intake.edges);
    if (!ok) {
        store_roll_back(store);
        return false;
    }
    store_write_figures(store, figures);
    return store_commit(store, error);
}
