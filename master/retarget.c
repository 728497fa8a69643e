#include "master/retarget.h"

#include "common/containers.h"
#include "common/rng.h"
#include "master/buckets.h"
#include "master/intake.h"
#include "master/store/crashes.h"
#include "master/store/retarget.h"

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

/* A script that now only hangs or runs out of stack has got past its bug. */
static Fate fate_of(const Bucket *bucket, const CrashRecord *now)
{
    const CrashRecord *sample = &bucket->sample;
    bool happens = now->kind && (!crash_class_is_hidden(now->class) || now->class == sample->class);
    if (!happens)
        return sample->reproduced > 0 ? FATE_FIXED : FATE_UNKNOWN;
    return strcmp(bucket->state, "fixed") == 0 ? FATE_CAME_BACK : FATE_REMAINS;
}

static bool retest(const Intake *intake, const Bucket *bucket, const Retester *retester,
                   Error *error)
{
    CrashRecord now = {0};
    uint64_t key = bucket->sample.bucket;
    if (!retester->retest(retester->context, &bucket->sample, &now, error))
        return false;
    Fate fate = fate_of(bucket, &now);
    if (fate == FATE_FIXED) {
        store_set_state(intake->store, key, "fixed", "", 0);
    } else if (fate != FATE_UNKNOWN) {
        if (now.reproduced > 0)
            intake_retest(intake, &bucket->sample, &now);
        store_count_hits(intake->store, &(CrashCount){key, 1});
    }
    retester->note(retester->context, &bucket->sample, fate);
    crash_record_free(&now);
    return true;
}

static bool retest_crashes(const Intake *intake, const Retester *retester, Error *error)
{
    bool ok = true;
    Bucket *buckets = store_read_buckets(intake->store, true);
    array_each (bucket, buckets)
        ok = ok && retest(intake, bucket, retester, error);
    buckets_free(buckets);
    return ok;
}

bool campaign_retarget(Store *store, const BuildFacts *build, const Retester *retester,
                       Figures *figures, Error *error)
{
    Intake intake = {store, figures, allocate(EDGES_MAX * sizeof(EdgeState))};
    store_begin(store);
    store_read_figures(store, figures);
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
