#include "master/campaign/retarget.h"

#include "common/clock.h"
#include "common/containers.h"
#include "common/rng.h"
#include "master/campaign/redescribe.h"
#include "master/store/following.h"
#include "master/store/journal.h"
#include "proto/crash.h"
#include "proto/doubt.h"

enum { UNRELIABLE_RETESTS = 10 };

typedef struct {
    Ingest ingest;
    const BuildFacts *build;
    const Retester *retester;
    Record *found;     /* on the new build: descriptions, and crashes that may be new */
    Counters counters; /* the hits of those */
} Retarget;

/* What a bucket's reproducers do on the new build. */
typedef struct {
    CrashRecord recurrence; /* the first that shows the same bug; or empty */
    Buffer doubt;           /* the first reason why one that does not is no proof of a fix */
    bool shows_nothing;     /* one has another crash, meets a limit, or could not be judged */
    Fate fate;
} Retest;

static bool rerun_corpus(Retarget *retarget, Error *error)
{
    const Ingest *ingest = &retarget->ingest;
    const Retester *retester = retarget->retester;
    Record record;
    bool ok = true;
    for (uint64_t number = 0; ok && store_next_program(ingest->store, &number, &record);) {
        record.program.edge_count = 0;
        ok = retester->rerun(retester->context, &record.program, error);
        if (record.program.encoding.size > 0)
            ingest_publish_program(ingest, &record.program, number);
        store_update_program(ingest->store, &record.program);
        record_free(&record);
    }
    return ok && retester->collect(retester->context, &retarget->found, &retarget->counters, error);
}

static bool is_same_bug(const Retarget *retarget, const CrashRecord *old, const CrashRecord *now)
{
    if (!now->kind)
        return false;
    if (crash_class_is_hidden(now->class) || crash_class_is_hidden(old->class))
        return now->class == old->class;
    return store_resolve_alias(retarget->ingest.store, now->bucket) == old->bucket ||
           now->bucket == old->cause.symptom ||
           retarget->retester->is_same_bug(retarget->retester->context, old, now);
}

int retest_tries(const CrashRecord *crash)
{
    return crash->reproduced > 0 && crash->reproduced < crash->attempts ? UNRELIABLE_RETESTS : 1;
}

static bool run_reproducer(const Retarget *retarget, const CrashRecord *old, CrashRecord *now,
                           Buffer *doubt, Error *error)
{
    for (int left = retest_tries(old); left > 0; left--) {
        crash_record_free(now);
        buffer_clear(doubt);
        if (!retarget->retester->retest(retarget->retester->context, old, now, doubt, error))
            return false;
        if ((now->kind && crash_class_is_hidden(now->class)) || is_same_bug(retarget, old, now))
            break;
    }
    return true;
}

/* Whatever else ends the script may come before its own bug, and is a crash to list by itself. */
static bool retest_reproducer(Retarget *retarget, const CrashRecord *old, Retest *retest,
                              Error *error)
{
    CrashRecord now = {0};
    AUTO_BUFFER Buffer doubt = {0};
    bool ok = run_reproducer(retarget, old, &now, &doubt, error);
    bool recurs = is_same_bug(retarget, old, &now);
    AUTO_FREE char *title = now.kind && !recurs ? crash_title(&now) : NULL;
    if (title)
        buffer_printf(&doubt, "ends otherwise, perhaps before the faulty call: %s", title);
    retest->shows_nothing |=
        title || strncmp(buffer_string(&doubt), DOUBT_NOT_JUDGED, strlen(DOUBT_NOT_JUDGED)) == 0;
    if (retest->doubt.size == 0)
        buffer_add_text(&retest->doubt, text_of_buffer(&doubt));
    if (recurs && !retest->recurrence.kind) {
        crash_copy_cause(&now, &old->cause);
        retest->recurrence = now;
    } else if (!recurs && crash_is_listed(&now)) {
        arrput(retarget->found, ((Record){RECORD_CRASH, .crash = now}));
        arrput(retarget->counters.crashes, ((CrashCount){now.bucket, 1}));
    } else {
        crash_record_free(&now);
    }
    return ok;
}

/* A bucket may hold several bugs, so all its reproducers run, unless it is only noise. */
static bool retest_bucket(Retarget *retarget, const Bucket *bucket, Retest *retest, Error *error)
{
    bool ok = retest_reproducer(retarget, &bucket->best, retest, error);
    array_each (other, bucket->others)
        if (ok && !crash_class_is_hidden(other->class))
            ok = retest_reproducer(retarget, other, retest, error);
    return ok;
}

/* By a program of the corpus, or by another bucket's script. */
static const CrashRecord *find_other_hit(const Retarget *retarget, uint64_t bucket)
{
    array_each (record, retarget->found)
        if (record->kind == RECORD_CRASH &&
            store_resolve_alias(retarget->ingest.store, record->crash.bucket) == bucket)
            return &record->crash;
    return NULL;
}

static Fate note_recurrence(const Ingest *ingest, const Bucket *bucket, const CrashRecord *now,
                            uint64_t hits)
{
    store_set_retest(ingest->store, bucket->best.bucket, "");
    if (now->reproduced > 0)
        ingest_retest(ingest, bucket, now);
    store_count_hits(ingest->store, &(CrashCount){bucket->best.bucket, hits});
    Bucket *updated = store_read_bucket(ingest->store, bucket->best.bucket);
    Fate fate = updated && updated->came_back ? FATE_CAME_BACK : FATE_REMAINS;
    buckets_free(updated);
    return fate;
}

static Fate note_absence(const Retarget *retarget, const Bucket *bucket, const Retest *retest)
{
    const char *doubt = buffer_string(&retest->doubt);
    Store *store = retarget->ingest.store;
    AUTO_FREE char *sentence = string_format("On %s %s the script %s", retarget->build->target,
                                             retarget->build->version, doubt);
    store_set_retest(store, bucket->best.bucket, *doubt ? sentence : "");
    /* Workers mostly just count a crash that they know, and one that returns needs a new script. */
    store_drop_crash_records(store, bucket->best.bucket);
    if ((retarget->retester->follows ? retest->shows_nothing : *doubt) ||
        bucket->best.reproduced == 0)
        return FATE_UNKNOWN;
    if (strcmp(bucket->state, "ignored") == 0 || strcmp(bucket->state, "duplicate") == 0)
        return FATE_GONE;
    store_set_fixed(store, bucket->best.bucket);
    return FATE_FIXED;
}

static bool is_change(const Bucket *before, Fate fate)
{
    bool was_fixed = strcmp(before->state, "fixed") == 0 && !before->came_back;
    return (fate == FATE_FIXED && !was_fixed) || (fate == FATE_CAME_BACK && was_fixed);
}

static void decide_fate(const Retarget *retarget, const Bucket *bucket, Retest *retest)
{
    bool recurs = retest->recurrence.kind;
    const CrashRecord *now =
        recurs ? &retest->recurrence : find_other_hit(retarget, bucket->best.bucket);
    if (now)
        buffer_clear(&retest->doubt);
    /* Another's hit is counted with the new crashes. */
    retest->fate = now ? note_recurrence(&retarget->ingest, bucket, now, recurs)
                       : note_absence(retarget, bucket, retest);
}

/* A bug has the fate of the member that leaves the most to do. */
static void note_bugs(const Retarget *retarget, const Bucket *buckets, const Retest *retests)
{
    static const int WEIGHTS[FATE_COUNT] = {
        [FATE_UNKNOWN] = 1, [FATE_REMAINS] = 2, [FATE_CAME_BACK] = 3};
    Store *store = retarget->ingest.store;
    struct {
        uint64_t key;
        size_t value;
    } *deciding = NULL;
    for (size_t i = 0; i < arrlenu(retests); i++) {
        uint64_t bug = store_bug_of(store, buckets[i].best.bucket);
        if (hmgeti(deciding, bug) < 0 ||
            WEIGHTS[retests[i].fate] > WEIGHTS[retests[hmget(deciding, bug)].fate])
            hmput(deciding, bug, i);
    }
    for (ptrdiff_t i = 0; i < hmlen(deciding); i++) {
        const Bucket *bucket = &buckets[deciding[i].value];
        const Retest *retest = &retests[deciding[i].value];
        CrashRecord shown = bucket->best;
        shown.bucket = deciding[i].key;
        if (retest->fate == FATE_FIXED || retest->fate == FATE_GONE)
            store_start_fix_bisection(store, shown.bucket);
        if (!retarget->retester->follows || is_change(bucket, retest->fate))
            retarget->retester->note(retarget->retester->context, &shown, retest->fate,
                                     buffer_string(&retest->doubt));
    }
    hmfree(deciding);
}

Bucket *read_retested_buckets(Store *store, const Retester *retester, bool only_late)
{
    Bucket *all = only_late ? store_read_late_buckets(store) : store_read_buckets(store, true);
    Bucket *chosen = NULL, *others = NULL;
    array_each (bucket, all) {
        if (retester->follows && crash_class_is_hidden(bucket->best.class))
            arrput(others, *bucket);
        else
            arrput(chosen, *bucket);
    }
    buckets_free(others);
    arrfree(all);
    return chosen;
}

/* All run before any is judged, since one bucket's script may now hit another. */
static bool retest_crashes(Retarget *retarget, bool only_late, Error *error)
{
    bool ok = true;
    Bucket *buckets = read_retested_buckets(retarget->ingest.store, retarget->retester, only_late);
    AUTO_ARRAY Retest *retests = NULL;
    array_each (bucket, buckets) {
        arrput(retests, (Retest){0});
        ok = ok && retest_bucket(retarget, bucket, &arrlast(retests), error);
    }
    if (ok) {
        array_each (retest, retests)
            decide_fate(retarget, &buckets[retest - retests], retest);
        store_split_fixed(retarget->ingest.store);
        note_bugs(retarget, buckets, retests);
    }
    array_each (retest, retests) {
        crash_record_free(&retest->recurrence);
        buffer_free(&retest->doubt);
    }
    buckets_free(buckets);
    return ok;
}

/* After the retests, which find out what the known crashes are called on the new build. */
static void add_new_crashes(const Retarget *retarget)
{
    array_each (record, retarget->found)
        if (record_is_finding(record) && ingest_record(&retarget->ingest, record))
            retarget->retester->note(retarget->retester->context, &record->crash, FATE_NEW, "");
    array_each (hits, retarget->counters.crashes)
        ingest_hits(&retarget->ingest, hits);
}

/* A pending crash that does not replay on the new build is reported as it was seen on the old. */
static void name_build_of_pending(Store *store, const char *hash)
{
    AUTO_ARRAY uint64_t *keys = store_read_pending(store);
    Record record;
    array_each (key, keys) {
        if (!store_find_record(store, RECORD_PENDING_CRASH, *key, &record))
            continue;
        CrashRecord *seen = &record.pending.seen;
        if (!seen->build || !*seen->build) {
            free(seen->build);
            seen->build = string_copy(hash);
            store_put_record(store, &record, *key, 0);
        }
        record_free(&record);
    }
}

static void change_build(Store *store, const BuildFacts *build, Stats *stats)
{
    BuildFacts old;
    store_read_build(store, &old);
    if (old.hash && strcmp(old.hash, build->hash) != 0)
        name_build_of_pending(store, old.hash);
    build_facts_free(&old);
    store_change_build(store, build);
    random_bytes(&stats->epoch, sizeof stats->epoch);
    stats->progress.edges = stats->progress.types = 0;
    stats->progress.edges_total = build->edge_count;
}

static bool run_on_new_build(Retarget *retarget, RetargetResult *result, Error *error)
{
    const Stats *stats = &result->stats;
    if (!rerun_corpus(retarget, error) || !retest_crashes(retarget, false, error))
        return false;
    uint64_t before = stats->attributes;
    result->gone_attributes = redescribe(&retarget->ingest, retarget->found);
    result->new_attributes = stats->attributes + result->gone_attributes - before;
    return true;
}

bool campaign_retarget(Store *store, const BuildFacts *build, const Retester *retester,
                       RetargetResult *result, Error *error)
{
    Stats *stats = &result->stats;
    store_begin(store);
    store_read_stats(store, stats);
    if (build)
        change_build(store, build, stats);
    store_read_build(store, &result->build);
    /* A running master has a queue already, or else no webhook. */
    if (!retester->follows) {
        store_start_webhook_queue(store);
        store_forget_following(store);
    }
    Retarget retarget = {{store, stats, allocate(EDGES_MAX * sizeof(EdgeState)),
                          .second = stats->progress.microseconds / ONE_SECOND},
                         &result->build,
                         retester};
    bool ok =
        build ? run_on_new_build(&retarget, result, error) : retest_crashes(&retarget, true, error);
    if (ok) {
        add_new_crashes(&retarget);
        store_recount_bugs(store, stats);
        store_write_stats(store, stats);
    } else {
        store_roll_back(store);
    }
    free(retarget.ingest.edges);
    records_free(retarget.found);
    counters_free(&retarget.counters);
    ok = ok && store_commit(store, error);
    if (!ok || !retester->follows)
        build_facts_free(&result->build);
    return ok;
}

bool campaign_is_unused(const Stats *stats)
{
    return stats->progress.programs == 0 && stats->progress.corpus == 0 && stats->buckets == 0;
}

bool campaign_replace_build(Store *store, const BuildFacts *build, Error *error)
{
    Stats stats;
    store_begin(store);
    store_read_stats(store, &stats);
    change_build(store, build, &stats);
    forget_attributes(&(Ingest){store, &stats});
    store_write_stats(store, &stats);
    return store_commit(store, error);
}
