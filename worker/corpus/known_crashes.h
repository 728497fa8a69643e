/* What a fuzz thread knows of the campaign's crashes, whoever found them: how good each bucket's
 * best reproducer is, their causes, and which crashes still wait for triage or for experiments. {0}
 * knows none. */
#pragma once

#include "worker/corpus/known_causes.h"

typedef struct {
    uint64_t key; /* the bucket */
    bool replays;
    bool replays_on_stock;
    uint32_t minimizations; /* that this thread has made */
    /* Only crashes with a cause from elsewhere have shown so, and one without would be new. */
    bool is_borrowed;
    uint64_t counted_as; /* the bucket of the last such crash */
} KnownCrash;

typedef struct {
    uint64_t key;
    Buffer packed;
} WaitingRecord;

typedef struct {
    KnownCrash *buckets; /* a hash map */
    struct {
        uint64_t key;
        uint64_t value; /* its bucket, or 0 until it is triaged */
    } * pending;
    /* Hash maps of what this thread may yet take: pending crashes, and those that were stored
     * without a search for their cause. */
    WaitingRecord *waiting, *unexamined;
    KnownCauses causes;
    struct {
        uint64_t key;
    } * cause_keys; /* a hash set */
} KnownCrashes;

/* Takes note of a RECORD_CRASH or a RECORD_PENDING_CRASH. */
void known_crashes_add(KnownCrashes *crashes, const Record *record);
void known_crashes_free(KnownCrashes *crashes);

/* An unknown bucket is added. The result lives until the next call. */
KnownCrash *known_crash(KnownCrashes *crashes, uint64_t bucket);
/* Gives the caller a waiting crash to free, or returns false. It is picked at random, so that
 * threads and workers share the work. */
bool known_crashes_take(WaitingRecord **waiting, Rng *rng, Record *record);
