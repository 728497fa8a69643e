/* Which crashes the master keeps: buckets with their reproducers and hits, and the crashes that
 * wait for triage. */
#include "common/containers.h"
#include "common/hash.h"
#include "master/ingest/ingest.h"
#include "master/store/journal.h"
#include "proto/crash.h"

/* Buckets that are not listed may fill only the first half, so noise cannot crowd out a bug. */
enum { BUCKETS_MAX = 128 * 1024, UNLISTED_BUCKETS_MAX = BUCKETS_MAX / 2 };
/* Likewise for a pending crash that looks like one that waits already. */
enum { PENDING_MAX = 4096, PENDING_ALIKE_MAX = PENDING_MAX / 2 };
/* Outer frames mostly tell how deep in the script a call was made, so they are not compared. */
enum { REPRODUCERS_MAX = 8, COMPARED_FRAMES = 12 };

static bool find_or_add_bucket(const Ingest *ingest, uint64_t bucket, bool listed)
{
    if (store_has_bucket(ingest->store, bucket))
        return true;
    if (ingest->stats->buckets >= (listed ? BUCKETS_MAX : UNLISTED_BUCKETS_MAX))
        return false;
    ingest->stats->buckets++;
    store_add_bucket(ingest->store, bucket, ingest->second);
    return true;
}

/* Adds the bucket's bug to the counts, or takes it out while it changes. */
static void count_bug(const Ingest *ingest, uint64_t bucket, int sign)
{
    Listing listing = store_listing_of(ingest->store, bucket);
    ingest->stats->progress.crashes += (uint64_t)(sign * (listing == LISTING_SHOWN));
    ingest->stats->hidden_crashes += (uint64_t)(sign * (listing == LISTING_HIDDEN));
}

static bool is_from_earlier_build(const CrashRecord *crash)
{
    return crash->build && *crash->build;
}

/* The present build counts for more than all else, but for replaying and being listed. */
static bool outranks(const CrashRecord *crash, const CrashRecord *other)
{
    if (is_from_earlier_build(crash) != is_from_earlier_build(other) &&
        crash_is_listed(crash) == crash_is_listed(other) &&
        (crash->reproduced > 0) == (other->reproduced > 0))
        return is_from_earlier_build(other);
    return crash_is_better(crash, other);
}

static bool stacks_equal(char *const *stack, char *const *other)
{
    ptrdiff_t count = MIN(arrlen(stack), COMPARED_FRAMES);
    if (count != MIN(arrlen(other), COMPARED_FRAMES))
        return false;
    for (ptrdiff_t i = 0; i < count; i++)
        if (strcmp(stack[i], other[i]) != 0)
            return false;
    return true;
}

static bool repeats(const CrashRecord *crash, const CrashRecord *other, bool compares_stacks)
{
    return reproducer_equals(&crash->reproducer, &other->reproducer) ||
           (compares_stacks && stacks_equal(crash->stack, other->stack) &&
            stacks_equal(crash->free_stack, other->free_stack) &&
            stacks_equal(crash->allocation_stack, other->allocation_stack));
}

static void insert_by_rank(const CrashRecord ***ranked, const CrashRecord *crash)
{
    size_t at = 0;
    while (at < arrlenu(*ranked) && !outranks(crash, (*ranked)[at]))
        at++;
    arrins(*ranked, at, crash);
}

/* Adds to `kept`, which starts with the best, each that repeats none, while there is room. */
static void keep_distinct(const CrashRecord ***kept, const CrashRecord **ranked,
                          bool compares_stacks)
{
    array_each (crash, ranked) {
        bool keeps = arrlen(*kept) < REPRODUCERS_MAX &&
                     ((*crash)->reproduced > 0 || (*kept)[0]->reproduced == 0);
        array_each (other, *kept)
            keeps = keeps && !repeats(*crash, *other, compares_stacks);
        if (keeps)
            arrput(*kept, *crash);
    }
}

/* One bucket may hold several bugs, so a few reproducers are kept beside the best: first those with
 * stacks of their own, then any other scripts. Once one replays, those that do not are dropped.
 * `added` may be NULL. */
static void choose_others(const Ingest *ingest, const Bucket *bucket, const CrashRecord *best,
                          const CrashRecord *added)
{
    AUTO_ARRAY const CrashRecord **ranked = NULL, **kept = NULL;
    array_each (other, bucket->others)
        insert_by_rank(&ranked, other);
    if (added)
        insert_by_rank(&ranked, added);
    arrput(kept, best);
    keep_distinct(&kept, ranked, true);
    keep_distinct(&kept, ranked, false);
    arrdel(kept, 0);
    store_put_others(ingest->store, bucket->best.bucket, kept);
}

/* Workers get the best alone. They know a crash by the key that their build gives it, and users by
 * its bucket. Returns true if that brings a bug into the default list. */
static bool put_best(const Ingest *ingest, uint64_t bucket, const CrashRecord *crash)
{
    Store *store = ingest->store;
    bool is_listed = crash_is_listed(crash);
    bool was_listed = store_listing_of(store, bucket) == LISTING_SHOWN;
    store_put_record(store, &(Record){RECORD_CRASH, .crash = *crash}, crash->bucket,
                     ingest->finder);
    count_bug(ingest, bucket, -1);
    bool joins = is_listed && store_join_by_cause(store, bucket, crash->cause.key);
    store_put_best(store, bucket, crash);
    if (!joins)
        count_bug(ingest, bucket, 1);
    /* Its hits may have been counted already, and a bug that it has joined is not fixed. */
    else if (!is_from_earlier_build(crash))
        store_count_hits(store, &(CrashCount){bucket, 0});
    return is_listed && !was_listed && !joins;
}

/* A worker has found the cause of a script that was stored without. The bucket keeps its id, even
 * if a new crash with that cause would get another. */
static bool add_cause(const Ingest *ingest, const CrashRecord *crash)
{
    Store *store = ingest->store;
    uint64_t known_as = crash->cause.symptom ? crash->cause.symptom : crash->bucket;
    Bucket *bucket = store_read_bucket(store, store_resolve_alias(store, known_as));
    bool adds = bucket && crash->cause.is_examined &&
                (!bucket->best.cause.is_examined || bucket->best.cause.symptom == known_as) &&
                reproducer_equals(&bucket->best.reproducer, &crash->reproducer);
    if (adds) {
        CrashRecord best = bucket->best;
        best.cause = crash->cause;
        best.bucket = crash->bucket;
        if (!store_has_bucket(store, crash->bucket))
            store_add_alias(store, crash->bucket, bucket->best.bucket);
        store_drop_crash_records(store, bucket->best.bucket);
        put_best(ingest, bucket->best.bucket, &best);
    }
    buckets_free(bucket);
    return adds;
}

/* A bucket that add_cause() has left its id holds the key that a bug of the crashing function's own
 * would have. Such a bug gets another, or it would pass for the known one. */
static uint64_t choose_bucket(Store *store, const CrashRecord *crash)
{
    uint64_t key = store_resolve_alias(store, crash->bucket);
    if (key != crash->bucket || !crash->cause.is_examined || !crash_is_listed(crash))
        return key;
    Bucket *holder = store_read_bucket(store, key);
    if (holder && holder->best.cause.symptom == key &&
        !reproducer_equals(&holder->best.reproducer, &crash->reproducer)) {
        key = hash_string(key, "own cause");
        store_add_alias(store, crash->bucket, key);
    }
    buckets_free(holder);
    return key;
}

bool ingest_crash(const Ingest *ingest, const CrashRecord *crash)
{
    if (add_cause(ingest, crash))
        return false;
    uint64_t key = choose_bucket(ingest->store, crash);
    if (!find_or_add_bucket(ingest, key, crash_is_listed(crash)))
        return false;
    Bucket *bucket = store_read_bucket(ingest->store, key);
    bool is_best = !bucket || outranks(crash, &bucket->best);
    bool is_new = is_best && put_best(ingest, key, crash);
    if (bucket)
        choose_others(ingest, bucket, is_best ? crash : &bucket->best,
                      is_best ? &bucket->best : crash);
    buckets_free(bucket);
    return is_new;
}

void ingest_retest(const Ingest *ingest, const Bucket *bucket, const CrashRecord *now)
{
    CrashRecord best = *now;
    best.build = NULL;
    if (!store_has_bucket(ingest->store, best.bucket))
        store_add_alias(ingest->store, best.bucket, bucket->best.bucket);
    put_best(ingest, bucket->best.bucket, &best);
    choose_others(ingest, bucket, &best, NULL);
}

void ingest_hits(const Ingest *ingest, const CrashCount *added)
{
    CrashCount count = {store_resolve_alias(ingest->store, added->bucket), added->hits};
    if (find_or_add_bucket(ingest, count.bucket, false))
        store_count_hits(ingest->store, &count);
}

static void add_pending(const Ingest *ingest, const PendingCrash *pending)
{
    bool is_alike = store_has_pending_alike(ingest->store, pending->dedup_key);
    if (store_has_record(ingest->store, RECORD_PENDING_CRASH, pending->key) ||
        ingest->stats->pending_crashes >= (is_alike ? PENDING_ALIKE_MAX : PENDING_MAX))
        return;
    ingest->stats->pending_crashes++;
    store_add_pending(ingest->store, pending, ingest->second);
    store_put_record(ingest->store, &(Record){RECORD_PENDING_CRASH, .pending = *pending},
                     pending->key, ingest->finder);
}

/* Two threads may triage one crash, so its hit is counted here. It is recorded even for an unknown
 * key, whose waiting copy may still come from a spool. */
static void close_pending(const Ingest *ingest, const PendingCrash *pending)
{
    store_backdate_bucket(ingest->store, store_resolve_alias(ingest->store, pending->bucket),
                          pending->key);
    if (store_remove_pending(ingest->store, pending->key))
        ingest->stats->pending_crashes--;
    else if (store_has_record(ingest->store, RECORD_PENDING_CRASH, pending->key))
        return;
    if (!pending->is_stale)
        ingest_hits(ingest, &(CrashCount){pending->bucket, 1});
    Record triaged = {RECORD_PENDING_CRASH,
                      .pending = {pending->key, pending->bucket, pending->dedup_key}};
    store_put_record(ingest->store, &triaged, pending->key, ingest->finder);
}

void ingest_pending_crash(const Ingest *ingest, const PendingCrash *pending)
{
    if (pending->bucket == 0)
        add_pending(ingest, pending);
    else
        close_pending(ingest, pending);
}
