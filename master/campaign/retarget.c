#include "master/campaign/retarget.h"

#include "common/clock.h"
#include "common/containers.h"
#include "common/rng.h"
#include "master/ingest/ingest.h"
#include "master/store/crashes.h"
#include "master/store/journal.h"
#include "master/store/model.h"
#include "proto/crash.h"

enum { UNRELIABLE_RETESTS = 10 };

typedef struct {
    Ingest ingest;
    const BuildFacts *build;
    const Retester *retester;
    Record *found;     /* on the new build: descriptions, and crashes that may be new */
    Counters counters; /* the hits of those */
} Retarget;

static bool rerun_corpus(Retarget *retarget, Error *error)
{
    const Ingest *ingest = &retarget->ingest;
    const Retester *retester = retarget->retester;
    Record record;
    bool ok = true;
    for (uint64_t number = 0; ok && store_next_program(ingest->store, &number, &record);) {
        ok = retester->rerun(retester->context, &record.program, error);
        if (record.program.encoding.size > 0)
            ingest_publish_program(ingest, &record.program, number);
        store_update_program(ingest->store, &record.program);
        record_free(&record);
    }
    return ok && retester->collect(retester->context, &retarget->found, &retarget->counters, error);
}

static void drop_attribute(const Ingest *ingest, const AttributeKey *key)
{
    AttributeRow row = store_find_attribute(ingest->store, key);
    ingest->stats->attributes--;
    ingest->stats->signatures -= row.signatures;
    ingest->stats->hints -= row.hints;
    store_drop_attribute(ingest->store, key);
}

/* Returns how many attributes the new build no longer has. No description lists the syntax. */
static uint64_t replace_descriptions(const Ingest *ingest, const Record *found)
{
    struct {
        uint64_t key;
    } *described = NULL;
    AttributeCount *counts = NULL;
    uint64_t gone = 0;
    array_each (record, found) {
        if (record->kind != RECORD_TYPE)
            continue;
        ingest_type(ingest, &record->type);
        array_each (attribute, record->type.attributes)
            hmputs(described, (typeof(*described)){attribute_key_hash(&attribute->key)});
    }
    store_read_all_counts(ingest->store, &counts);
    array_each (count, counts) {
        const AttributeKey *key = &count->attribute;
        if (strcmp(key->owner, SYNTAX_SCOPE) != 0 &&
            hmgeti(described, attribute_key_hash(key)) < 0) {
            drop_attribute(ingest, key);
            gone++;
        }
    }
    counters_free(&(Counters){.attributes = counts});
    hmfree(described);
    return gone;
}

static bool is_same_bug(const Retarget *retarget, const CrashRecord *old, const CrashRecord *now)
{
    if (!now->kind)
        return false;
    if (crash_class_is_hidden(now->class) || crash_class_is_hidden(old->class))
        return now->class == old->class;
    return store_resolve_alias(retarget->ingest.store, now->bucket) == old->bucket ||
           retarget->retester->is_same_bug(retarget->retester->context, old, now);
}

static bool run_reproducer(const Retarget *retarget, const CrashRecord *old, CrashRecord *now,
                           Buffer *doubt, Error *error)
{
    bool is_unreliable = old->reproduced > 0 && old->reproduced < old->attempts;
    for (int left = is_unreliable ? UNRELIABLE_RETESTS : 1; left > 0; left--) {
        crash_record_free(now);
        buffer_clear(doubt);
        if (!retarget->retester->retest(retarget->retester->context, old, now, doubt, error))
            return false;
        if ((now->kind && crash_class_is_hidden(now->class)) || is_same_bug(retarget, old, now))
            break;
    }
    return true;
}

/* A listed crash is not fixed while any of its reproducers still shows it. */
static bool run_others(const Retarget *retarget, const Bucket *bucket, CrashRecord *now,
                       Error *error)
{
    AUTO_BUFFER Buffer doubt = {0};
    bool ok = true;
    array_each (other, bucket->others)
        if (ok && crash_is_listed(other) && !is_same_bug(retarget, &bucket->best, now))
            ok = run_reproducer(retarget, other, now, &doubt, error);
    return ok;
}

static Fate note_recurrence(const Ingest *ingest, const Bucket *bucket, const CrashRecord *now)
{
    if (now->reproduced > 0)
        ingest_retest(ingest, bucket, now);
    store_count_hits(ingest->store, &(CrashCount){bucket->best.bucket, 1});
    Bucket *updated = store_read_bucket(ingest->store, bucket->best.bucket);
    Fate fate = updated && updated->came_back ? FATE_CAME_BACK : FATE_REMAINS;
    buckets_free(updated);
    return fate;
}

/* Whatever else ended the script may have come before its own bug. */
static Fate note_absence(const Retarget *retarget, const Bucket *bucket, const CrashRecord *now,
                         Buffer *doubt)
{
    Store *store = retarget->ingest.store;
    AUTO_FREE char *title = now->kind ? crash_title(now) : NULL;
    if (title)
        buffer_printf(doubt, "ends otherwise, perhaps before the faulty call: %s", title);
    AUTO_FREE char *sentence = string_format("On %s %s the script %s", retarget->build->target,
                                             retarget->build->version, buffer_string(doubt));
    store_set_retest(store, bucket->best.bucket, doubt->size > 0 ? sentence : "");
    if (doubt->size > 0 || bucket->best.reproduced == 0)
        return FATE_UNKNOWN;
    if (strcmp(bucket->state, "ignored") == 0 || strcmp(bucket->state, "duplicate") == 0)
        return FATE_GONE;
    store_set_fixed(store, bucket->best.bucket);
    return FATE_FIXED;
}

static bool retest(Retarget *retarget, const Bucket *bucket, Error *error)
{
    const CrashRecord *old = &bucket->best;
    CrashRecord now = {0}, by_other = {0};
    AUTO_BUFFER Buffer doubt = {0};
    bool ok = run_reproducer(retarget, old, &now, &doubt, error);
    bool happens = is_same_bug(retarget, old, &now);
    ok = ok && (happens || run_others(retarget, bucket, &by_other, error));
    const Retester *retester = retarget->retester;
    if (ok && (happens || is_same_bug(retarget, old, &by_other))) {
        Fate fate = note_recurrence(&retarget->ingest, bucket, happens ? &now : &by_other);
        retester->note(retester->context, old, fate, "");
    } else if (ok) {
        Fate fate = note_absence(retarget, bucket, &now, &doubt);
        retester->note(retester->context, old, fate, buffer_string(&doubt));
    }
    crash_record_free(&by_other);
    if (!happens && crash_is_listed(&now)) {
        arrput(retarget->found, ((Record){RECORD_CRASH, .crash = now}));
        arrput(retarget->counters.crashes, ((CrashCount){now.bucket, 1}));
    } else {
        crash_record_free(&now);
    }
    return ok;
}

static bool retest_crashes(Retarget *retarget, Error *error)
{
    bool ok = true;
    Bucket *buckets = store_read_buckets(retarget->ingest.store, true);
    array_each (bucket, buckets)
        ok = ok && retest(retarget, bucket, error);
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

static void begin_retarget(Store *store, const BuildFacts *build, Stats *stats)
{
    store_begin(store);
    store_read_stats(store, stats);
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

bool campaign_retarget(Store *store, const BuildFacts *build, const Retester *retester,
                       RetargetResult *result, Error *error)
{
    Stats *stats = &result->stats;
    begin_retarget(store, build, stats);
    store_start_webhook_queue(store);
    Retarget retarget = {{store, stats, allocate(EDGES_MAX * sizeof(EdgeState)),
                          .second = stats->progress.microseconds / ONE_SECOND},
                         build,
                         retester};
    bool ok = rerun_corpus(&retarget, error) && retest_crashes(&retarget, error);
    if (ok) {
        uint64_t before = stats->attributes;
        result->gone_attributes = replace_descriptions(&retarget.ingest, retarget.found);
        result->new_attributes = stats->attributes + result->gone_attributes - before;
        add_new_crashes(&retarget);
        store_write_stats(store, stats);
    } else {
        store_roll_back(store);
    }
    free(retarget.ingest.edges);
    records_free(retarget.found);
    counters_free(&retarget.counters);
    return ok && store_commit(store, error);
}

bool campaign_is_unused(const Stats *stats)
{
    return stats->progress.programs == 0 && stats->progress.corpus == 0 && stats->buckets == 0;
}

bool campaign_replace_build(Store *store, const BuildFacts *build, Error *error)
{
    Stats stats;
    begin_retarget(store, build, &stats);
    replace_descriptions(&(Ingest){store, &stats}, NULL);
    store_write_stats(store, &stats);
    return store_commit(store, error);
}
