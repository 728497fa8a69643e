#include "worker/corpus/known_crashes.h"

#include "common/containers.h"
#include "proto/record_schema.h"

KnownCrash *known_crash(KnownCrashes *known, uint64_t bucket)
{
    if (hmgeti(known->buckets, bucket) < 0)
        hmputs(known->buckets, (KnownCrash){bucket});
    return hmgetp(known->buckets, bucket);
}

static void stop_waiting(KnownCrashes *known, uint64_t key)
{
    if (hmgeti(known->waiting, key) < 0)
        return;
    buffer_free(&hmgetp(known->waiting, key)->packed);
    (void)hmdel(known->waiting, key);
}

static void add_pending(KnownCrashes *known, const Record *record)
{
    const PendingCrash *pending = &record->pending;
    typeof(*known->waiting) waiting = {pending->key};
    Error too_large;
    if (pending->bucket)
        stop_waiting(known, pending->key);
    else if (hmgeti(known->pending, pending->key) >= 0)
        return;
    else if (record_pack(record, &waiting.packed, &too_large))
        hmputs(known->waiting, waiting);
    hmput(known->pending, pending->key, pending->bucket);
}

void known_crashes_add(KnownCrashes *known, const Record *record)
{
    if (record->kind == RECORD_PENDING_CRASH) {
        add_pending(known, record);
        return;
    }
    const CrashRecord *crash = &record->crash;
    KnownCrash *best = known_crash(known, crash->bucket);
    best->replays |= crash->reproduced > 0;
    best->replays_on_stock |= crash->reproduced > 0 && !crash->needs;
}

bool known_crashes_take_waiting(KnownCrashes *known, Rng *rng, Record *record)
{
    if (hmlen(known->waiting) == 0)
        return false;
    typeof(*known->waiting) picked = known->waiting[rng_below(rng, hmlenu(known->waiting))];
    MsgpackReader reader = {(const uint8_t *)picked.packed.data, picked.packed.size};
    Error never;
    bool ok = record_unpack(&reader, record, &never);
    stop_waiting(known, picked.key);
    return ok;
}

void known_crashes_free(KnownCrashes *known)
{
    for (ptrdiff_t i = 0; i < hmlen(known->waiting); i++)
        buffer_free(&known->waiting[i].packed);
    hmfree(known->waiting);
    hmfree(known->pending);
    hmfree(known->buckets);
}
