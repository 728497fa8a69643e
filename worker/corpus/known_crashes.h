/* What a fuzz thread knows of the campaign's crashes, whoever found them: how good each bucket's
 * best reproducer is, and which crashes still wait for triage. {0} knows none. */
#pragma once

#include "common/rng.h"
#include "proto/records.h"

typedef struct {
    uint64_t key; /* the bucket */
    bool replays;
    bool replays_on_stock;
    uint32_t minimizations; /* that this thread has made */
} KnownCrash;

typedef struct {
    KnownCrash *buckets; /* a hash map */
    struct {
        uint64_t key;
        uint64_t value; /* its bucket, or 0 until it is triaged */
    } * pending;
    struct {
        uint64_t key;
        Buffer packed;
    } * waiting; /* the pending crashes that this thread may yet take */
} KnownCrashes;

/* Takes note of a RECORD_CRASH or a RECORD_PENDING_CRASH. */
void known_crashes_add(KnownCrashes *crashes, const Record *record);
void known_crashes_free(KnownCrashes *crashes);

/* An unknown bucket is added. The result lives until the next call. */
KnownCrash *known_crash(KnownCrashes *crashes, uint64_t bucket);
/* Gives the caller a waiting crash to free, or returns false. It is picked at random, so that
 * threads and workers share the work. */
bool known_crashes_take_waiting(KnownCrashes *crashes, Rng *rng, Record *record);
