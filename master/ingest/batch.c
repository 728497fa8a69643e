/* Storing a worker's batch, so that its counts are added once however often it is sent. */
#include "common/clock.h"
#include "common/containers.h"
#include "master/ingest/ingest.h"
#include "master/store/maintenance.h"
#include "master/store/model.h"

bool ingest_record(const Ingest *ingest, const Record *record)
{
    if (record->kind == RECORD_PROGRAM)
        ingest_program(ingest, &record->program);
    else if (record->kind == RECORD_TYPE)
        ingest_type(ingest, &record->type);
    else if (record->kind == RECORD_SIGNATURE)
        ingest_signature(ingest, &record->signature);
    else if (record->kind == RECORD_HINT)
        ingest_hint(ingest, &record->hint);
    else if (record->kind == RECORD_SWEEP)
        ingest_sweep(ingest, &record->sweep);
    else if (record->kind == RECORD_PENDING_CRASH)
        ingest_pending_crash(ingest, &record->pending);
    return record->kind == RECORD_CRASH && ingest_crash(ingest, &record->crash);
}

static void add_counters(const Ingest *ingest, const Counters *added)
{
    Stats *stats = ingest->stats;
    stats->progress.programs += added->programs;
    stats->progress.valid += added->valid;
    stats->timeouts += added->timeouts;
    array_each (count, added->attributes)
        ingest_attribute_count(ingest, count);
    array_each (count, added->mutators)
        ingest_mutator_count(ingest, count);
    array_each (count, added->oracles)
        store_count_oracle(ingest->store, count);
    array_each (count, added->crashes)
        ingest_hits(ingest, count);
}

/* The master cannot tell whether it has counted the batch that a worker it has forgotten comes back
 * with, so that one's counts are left out. Records do no harm twice, and a number that comes again
 * may bring new ones: another node may have sent the spool of a worker that was only suspended. */
void ingest_batch(Ingest ingest, Uptime *uptime, RpcExchange *exchange, uint64_t now)
{
    Batch *batch = &exchange->request.batch;
    uint64_t high_water = store_high_water(ingest.store, batch->worker);
    bool is_forgotten = high_water == 0 && batch->number > 1 &&
                        store_forgot_workers_since(ingest.store, batch->joined_at);
    if (batch->acknowledged > high_water && !is_forgotten) {
        exchange->reply.ack = (Ack){high_water, .went_back = true};
        return;
    }
    exchange->is_repeat = batch->number <= high_water;
    if (is_forgotten || exchange->is_repeat)
        counters_free(&batch->added);

    Progress *progress = &ingest.stats->progress;
    progress->execs += batch->added.execs;
    uptime_advance(uptime, progress, exchange->is_repeat ? 0 : batch->microseconds, now);
    ingest.finder = batch->worker;
    ingest.second = progress->microseconds / ONE_SECOND;
    array_each (record, exchange->records)
        if (ingest_record(&ingest, record))
            arrput(exchange->new_crashes, &record->crash);
    add_counters(&ingest, &batch->added);
    store_note_batch(ingest.store, batch, now);
}
