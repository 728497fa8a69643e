/* A bug is the buckets that have one cause, or that a user has joined. They share its state, and
 * one of them gives it its id. No bucket is ever dropped, so every id goes on working. */
#pragma once

#include "master/store/crashes.h"

typedef struct {
    uint64_t id;
    Bucket *members; /* growable, for buckets_free(); the first has the best script */
    char *title;     /* that no other bug has */
} Bug;

/* The id of the bug that has a bucket with this id, or 0. */
uint64_t store_find_bug(Store *store, const char *id);
uint64_t store_bug_of(Store *store, uint64_t bucket);

typedef enum { LISTING_NONE, LISTING_HIDDEN, LISTING_SHOWN } Listing;

/* Of the bucket's bug. */
Listing store_listing_of(Store *store, uint64_t bucket);
/* It has no members if none has a reproducer. */
Bug store_read_bug(Store *store, uint64_t id);
/* A growable array of the listed ones' ids, for the caller to free. */
uint64_t *store_read_listed_bugs(Store *store);
void bug_free(Bug *bug);

/* For buckets that are in no store: a growable array of their bugs, by their `bug` fields. The bugs
 * borrow all that the buckets point to. */
Bug *bugs_gather(const Bucket *buckets);
void gathered_bugs_free(Bug *bugs);

/* The member that has the worst class. */
const Bucket *bug_worst_member(const Bug *bug);

/* A NULL link leaves the old one, unless the bug becomes new. `original` is a bucket or 0. */
void store_set_state(Store *store, uint64_t bug, const char *state, const char *link,
                     uint64_t original);
/* Whether the bug is `original`, or a duplicate of it by way of any others. */
bool store_leads_to(Store *store, uint64_t bug, uint64_t original);

/* Notes a bucket's cause, if it has none yet, and joins it to the bug that has the same. Returns
 * whether it did join. */
bool store_join_by_cause(Store *store, uint64_t bucket, uint64_t cause);
/* The first keeps its id. Does nothing, and returns false, if users have marked them differently.
 */
bool store_join_bugs(Store *store, uint64_t bug, uint64_t other);
/* Makes the bucket a bug of its own, which its cause joins to no other. */
void store_split_off(Store *store, uint64_t bucket);
/* After a retest: the fixed members of a bug that is only partly fixed become another. */
void store_split_fixed(Store *store);

typedef struct {
    uint64_t open;        /* listed, and new, reported or come back */
    uint64_t last_second; /* at which a listed one was first hit */
} CrashTotals;

CrashTotals store_count_crashes(Store *store);
/* Updates the stored counts, for one who may not touch the campaign's stats. */
void store_write_bug_counts(Store *store);
void store_recount_bugs(Store *store, Stats *stats);
/* Whether that is due, after a split, or a join by hand. */
bool store_is_regrouped(const Store *store);
