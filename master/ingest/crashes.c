#include "master/ingest/crashes.h"

#include "common/containers.h"
#include "common/text.h"
#include "master/store/crashes.h"
#include "master/store/journal.h"

/* Buckets that are not listed may fill only the first half, so noise cannot crowd out a bug. */
enum { BUCKETS_MAX = 128 * 1024, UNLISTED_BUCKETS_MAX = BUCKETS_MAX / 2 };
/* Likewise for a pending crash that looks like one that waits already. */
enum { PENDING_MAX = 4096, PENDING_ALIKE_MAX = PENDING_MAX / 2 };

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

static uint64_t *count_of(const Ingest *ingest, const CrashRecord *crash)
{
    Stats *stats = ingest->stats;
    return crash_is_listed(crash) ? &stats->progress.crashes : &stats->hidden_crashes;
}

/* Workers know a crash by the key that their build gives it, and users by its bucket. */
static void keep(const Ingest *ingest, const CrashRecord *crash, uint64_t bucket)
{
    store_put_record(ingest->store, &(Record){RECORD_CRASH, .crash = *crash}, crash->bucket,
                     ingest->finder);
    CrashRecord stored = *crash;
    stored.bucket = bucket;
    store_put_best(ingest->store, &stored, crash_is_listed(crash));
    ++*count_of(ingest, crash);
}

/* A crash that a spool has kept from an earlier build is only better than nothing. */
static bool replaces(const Ingest *ingest, const CrashRecord *crash, const CrashRecord *best)
{
    if (crash->build && *crash->build)
        return crash_is_listed(crash) && !crash_is_listed(best);
    return crash_is_better(crash, best) ||
           (crash_is_listed(crash) && store_sample_is_stale(ingest->store, best->bucket));
}

/* Nothing shows that two scripts that do not replay hit one bug, so the worse is kept as well. */
static void keep_beside(const Ingest *ingest, const CrashRecord *worse, const CrashRecord *better,
                        uint64_t bucket)
{
    CrashRecord stored = *worse;
    stored.bucket = bucket;
    if (better->reproduced > 0)
        store_forget_reproducers(ingest->store, bucket);
    else if (!text_equals(text_of_buffer(&worse->reproducer.script),
                          text_of_buffer(&better->reproducer.script)))
        store_add_reproducer(ingest->store, &stored);
}

bool ingest_crash(const Ingest *ingest, const CrashRecord *crash)
{
    uint64_t bucket = store_resolve_alias(ingest->store, crash->bucket);
    if (!find_or_add_bucket(ingest, bucket, crash_is_listed(crash)))
        return false;
    CrashRecord best;
    if (!store_find_best(ingest->store, bucket, &best)) {
        keep(ingest, crash, bucket);
        return crash_is_listed(crash);
    }
    bool was_listed = crash_is_listed(&best);
    if (replaces(ingest, crash, &best)) {
        --*count_of(ingest, &best);
        keep(ingest, crash, bucket);
        keep_beside(ingest, &best, crash, bucket);
    } else {
        keep_beside(ingest, crash, &best, bucket);
    }
    crash_record_free(&best);
    return crash_is_listed(crash) && !was_listed;
}

void ingest_retest(const Ingest *ingest, const CrashRecord *old, const CrashRecord *now)
{
    if (!store_has_bucket(ingest->store, now->bucket))
        store_add_alias(ingest->store, now->bucket, old->bucket);
    --*count_of(ingest, old);
    keep(ingest, now, old->bucket);
    store_forget_reproducers(ingest->store, old->bucket);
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
    store_add_pending(ingest->store, pending);
    store_put_record(ingest->store, &(Record){RECORD_PENDING_CRASH, .pending = *pending},
                     pending->key, ingest->finder);
}

/* It is recorded even for an unknown key, whose waiting copy may still come from a spool. */
static void close_pending(const Ingest *ingest, const PendingCrash *pending)
{
    if (store_remove_pending(ingest->store, pending->key))
        ingest->stats->pending_crashes--;
    else if (store_has_record(ingest->store, RECORD_PENDING_CRASH, pending->key))
        return;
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
