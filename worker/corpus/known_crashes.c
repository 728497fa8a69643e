#include "worker/corpus/known_crashes.h"

#include "common/containers.h"
#include "proto/record_schema.h"

KnownCrash *known_crash(KnownCrashes *crashes, uint64_t bucket)
{
    if (hmgeti(crashes->buckets, bucket) < 0)
        hmputs(crashes->buckets, (KnownCrash){bucket});
    return hmgetp(crashes->buckets, bucket);
}

static void stop_waiting(KnownCrashes *crashes, uint64_t key)
{
    if (hmgeti(crashes->waiting, key) < 0)
        return;
    buffer_free(&hmgetp(crashes->waiting, key)->packed);
    (void)hmdel(crashes->waiting, key);
}

static void add_pending(KnownCrashes *crashes, const Record *record)
{
    const PendingCrash *pending = &record->pending;
    typeof(*crashes->waiting) waiting = {pending->key};
    Error too_large;
    if (pending->bucket)
        stop_waiting(crashes, pending->key);
    else if (hmgeti(crashes->pending, pending->key) >= 0)
        return;
    else if (record_pack(record, &waiting.packed, &too_large))
        hmputs(crashes->waiting, waiting);
    hmput(crashes->pending, pending->key, pending->bucket);
}

void known_crashes_add(KnownCrashes *crashes, const Record *record)
{
    if (record->kind == RECORD_PENDING_CRASH) {
        add_pending(crashes, record);
        return;
    }
    const CrashRecord *crash = &record->crash;
    KnownCrash *best = known_crash(crashes, crash->bucket);
    best->replays |= crash->reproduced > 0;
    best->replays_on_stock |= crash->reproduced > 0 && !crash->needs;
}

bool known_crashes_take_waiting(KnownCrashes *crashes, Rng *rng, Record *record)
{
    if (hmlen(crashes->waiting) == 0)
        return false;
    typeof(*crashes->waiting) picked = crashes->waiting[rng_below(rng, hmlenu(crashes->waiting))];
    MsgpackReader reader = {(const uint8_t *)picked.packed.data, picked.packed.size};
    Error never;
    bool ok = record_unpack(&reader, record, &never);
    stop_waiting(crashes, picked.key);
    return ok;
}

void known_crashes_free(KnownCrashes *crashes)
{
    for (ptrdiff_t i = 0; i < hmlen(crashes->waiting); i++)
        buffer_free(&crashes->waiting[i].packed);
    hmfree(crashes->waiting);
    hmfree(crashes->pending);
    hmfree(crashes->buckets);
}
