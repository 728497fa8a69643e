/* Crash buckets with their reproducers, the crashes that wait for triage, and the webhook's queue.
 * Hits may be counted before a bucket has its first reproducer. */
#pragma once

#include "master/store/bisections.h"

/* A reproducer's `build` is "" unless it was run on an earlier build of the campaign. */
typedef struct {
    CrashRecord best; /* the reproducer that stands for it */
    uint64_t bug;     /* that it is a member of (bugs.h) */
    char *state;
    char *link;            /* or "" */
    uint64_t duplicate_of; /* a bucket, or 0 */
    bool came_back;        /* it is fixed, yet was hit on another build than it was marked on */
    uint64_t hits;
    uint64_t second;     /* of the first hit */
    BuildFacts build;    /* on which the best was run */
    char *retest;        /* why the last retarget could not tell whether it is fixed, or "" */
    CrashRecord *others; /* its other reproducers, which may be other bugs; growable */
    char *first_commit, *last_commit; /* on which it was seen, or "" */
    Bisected introduced, fixed_by;
} Bucket;

bool store_has_bucket(Store *store, uint64_t bucket);
void store_add_bucket(Store *store, uint64_t bucket, uint64_t second);
void store_count_hits(Store *store, const CrashCount *added);

void store_put_best(Store *store, uint64_t bucket, const CrashRecord *best);
/* Replaces the others by those of a growable array. */
void store_put_others(Store *store, uint64_t bucket, const CrashRecord *const *others);

/* A newer build may give a crash another key, and the crash keeps its id all the same. */
void store_add_alias(Store *store, uint64_t alias, uint64_t bucket);
/* The bucket that a key stands for, which is nearly always itself. */
uint64_t store_resolve_alias(Store *store, uint64_t key);

/* The bucket with that id, or 0 if there is none or it has no reproducer. */
uint64_t store_find_bucket(Store *store, const char *id);
/* What a retest found. Unlike a user's mark, this `fixed` is refuted by a hit on any build. */
void store_set_fixed(Store *store, uint64_t bucket);
/* For a crash that a retest on the present build did not show. */
void store_set_retest(Store *store, uint64_t bucket, const char *retest);

/* A growable array of the listed buckets, or of all that have a reproducer: those that are still
 * open first, and then the worst class first. */
Bucket *store_read_buckets(Store *store, bool all);
/* The same kind of array, of the listed ones that have neither a script from the present build nor
 * a retest on it: those that arrived after the campaign had moved. */
Bucket *store_read_late_buckets(Store *store);
/* The same kind of array, of this bucket alone; NULL if it has no reproducer. */
Bucket *store_read_bucket(Store *store, uint64_t bucket);
/* The same kind of array, the oldest first. */
Bucket *store_read_members(Store *store, uint64_t bug);
void buckets_free(Bucket *buckets);

/* The crashes that wait for triage, by key. Their records are in the journal. */
void store_add_pending(Store *store, const PendingCrash *pending, uint64_t second);
/* Has the bucket first seen no later than the pending crash was. */
void store_backdate_bucket(Store *store, uint64_t bucket, uint64_t pending_key);
/* Returns whether it was waiting. */
bool store_remove_pending(Store *store, uint64_t key);
bool store_has_pending_alike(Store *store, uint64_t dedup_key);
/* The keys, as a growable array for the caller to free. */
uint64_t *store_read_pending(Store *store);
/* Drops from the journal all but the latest `kept` records that say a crash has been triaged. */
void store_forget_triaged(Store *store, uint64_t kept);

/* The store has these by number. */
typedef enum { EVENT_NEW, EVENT_CAME_BACK, EVENT_FIXED } CrashEvent;

enum { COMMIT_DIGITS_MAX = 64 };

typedef struct {
    uint64_t id;
    uint64_t bucket; /* any of the bug's */
    CrashEvent event;
    char commit[COMMIT_DIGITS_MAX + 1]; /* that the campaign was on, or "" */
} Notice;

/* The webhook's queue. For as long as this store stays open, a notice joins it in the transaction
 * in which a bug enters the default list, comes back, or is found to be fixed on a commit. */
void store_start_webhook_queue(Store *store);
/* The oldest first, as a growable array for the caller to free. */
Notice *store_read_webhook_queue(Store *store);
void store_dequeue_webhook(Store *store, uint64_t id);
