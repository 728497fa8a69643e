#include "worker/corpus/known_crashes.h"

#include "common/containers.h"
#include "proto/crash.h"
#include "proto/record_schema.h"

KnownCrash *known_crash(KnownCrashes *crashes, uint64_t bucket)
{
    if (hmgeti(crashes->buckets, bucket) < 0)
        hmputs(crashes->buckets, (KnownCrash){bucket});
    return hmgetp(crashes->buckets, bucket);
}

static void stop_waiting(WaitingRecord **waiting, uint64_t key)
{
    if (hmgeti(*waiting, key) < 0)
        return;
    buffer_free(&hmgetp(*waiting, key)->packed);
    (void)hmdel(*waiting, key);
}

static void start_waiting(WaitingRecord **waiting, uint64_t key, const Record *record)
{
    WaitingRecord added = {key};
    Error too_large;
    stop_waiting(waiting, key);
    if (record_pack(record, &added.packed, &too_large))
        hmputs(*waiting, added);
}

static void add_pending(KnownCrashes *crashes, const Record *record)
{
    const PendingCrash *pending = &record->pending;
    if (pending->bucket)
        stop_waiting(&crashes->waiting, pending->key);
    else if (hmgeti(crashes->pending, pending->key) >= 0)
        return;
    else
        start_waiting(&crashes->waiting, pending->key, record);
    hmput(crashes->pending, pending->key, pending->bucket);
}

static void add_cause(KnownCrashes *crashes, const CrashRecord *crash)
{
    const Cause *cause = &crash->cause;
    stop_waiting(&crashes->unexamined, cause->symptom ? cause->symptom : crash->bucket);
    known_causes_add(&crashes->causes, crash);
    if (cause->key)
        hmputs(crashes->cause_keys, (typeof(*crashes->cause_keys)){cause->key});
    if (!cause->symptom)
        return;
    KnownCrash *symptom = known_crash(crashes, cause->symptom);
    symptom->is_borrowed |= !symptom->replays;
    symptom->replays = true;
    symptom->counted_as = crash->bucket;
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
    best->is_borrowed &= crash->reproduced == 0;
    if (crash->cause.is_examined)
        add_cause(crashes, crash);
    else if (crash_is_listed(crash) && !(crash->build && *crash->build))
        start_waiting(&crashes->unexamined, crash->bucket, record);
}

bool known_crashes_take(WaitingRecord **waiting, Rng *rng, Record *record)
{
    if (hmlen(*waiting) == 0)
        return false;
    WaitingRecord picked = (*waiting)[rng_below(rng, hmlenu(*waiting))];
    MsgpackReader reader = {(const uint8_t *)picked.packed.data, picked.packed.size};
    Error never;
    bool ok = record_unpack(&reader, record, &never);
    stop_waiting(waiting, picked.key);
    return ok;
}

static void waiting_free(WaitingRecord *waiting)
{
    for (ptrdiff_t i = 0; i < hmlen(waiting); i++)
        buffer_free(&waiting[i].packed);
    hmfree(waiting);
}

void known_crashes_free(KnownCrashes *crashes)
{
    waiting_free(crashes->waiting);
    waiting_free(crashes->unexamined);
    known_causes_free(&crashes->causes);
    hmfree(crashes->cause_keys);
    hmfree(crashes->pending);
    hmfree(crashes->buckets);
    *crashes = (KnownCrashes){0};
}
