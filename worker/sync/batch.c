#include "worker/sync/batch.h"

#include "common/clock.h"
#include "common/containers.h"
#include "common/log.h"
#include "common/rng.h"

enum {
    TOTALS_MICROSECONDS = 5 * 1000 * 1000,
    /* Attribute counts are most of a master's work, so they get rarer as workers join. */
    TOTALS_MICROSECONDS_A_WORKER = 100 * 1000,
    /* The corpus is fetched no faster than the fuzz threads take it in. */
    UNREAD_PROGRAMS_MAX = 32 * 1024,
};

void campaign_sync_init(CampaignSync *sync, const CampaignOffer *offer)
{
    *sync = (CampaignSync){string_copy(offer->name), string_copy(offer->build),
                           offer->identity,          .record_log = record_log_new(),
                           .outbox = outbox_new(),   .replay_log = replay_log_new()};
    random_bytes(&sync->worker, sizeof sync->worker);
}

void campaign_sync_free(CampaignSync *sync)
{
    free(sync->campaign);
    free(sync->build);
    strings_free(sync->focus);
    record_log_free(sync->record_log);
    outbox_free(sync->outbox);
    replay_log_free(sync->replay_log);
    message_free(&sync->in_flight);
    spool_close(sync->spool);
}

bool campaign_sync_may_send(const CampaignSync *sync, const Record *record)
{
    const uint32_t *edges = record->kind == RECORD_PROGRAM ? record->program.edges : NULL;
    return arrlen(edges) == 0 || sync->edge_count == 0 || arrlast(edges) < sync->edge_count;
}

/* It borrows its strings. */
static Batch next_batch(const Client *client, const CampaignSync *sync)
{
    Batch batch = client_batch(client);
    batch.campaign = sync->campaign;
    batch.build = sync->build;
    batch.worker = sync->worker;
    batch.number = sync->number + 1;
    batch.cursor = sync->cursor;
    batch.acknowledged = sync->acknowledged;
    batch.joined_at = sync->joined_at;
    return batch;
}

static void make_batch(const Client *client, CampaignSync *sync, bool leaving)
{
    /* Totals are asked for along with the attribute counts, so that they include them. */
    if (leaving || (!sync->wants_totals && clock_microseconds() >= sync->totals_due_at)) {
        outbox_release_attributes(sync->outbox);
        sync->wants_totals = !leaving;
    }
    Batch batch = next_batch(client, sync);
    batch.campaign = string_copy(batch.campaign);
    batch.build = string_copy(batch.build);
    batch.worker_name = string_copy(batch.worker_name);
    batch.leaving = leaving;
    batch.wants_totals = sync->wants_totals;
    sync->left_more = outbox_fill(sync->outbox, &batch);
    sync->number = batch.number;
    sync->in_flight = (Message){MESSAGE_BATCH, .batch = batch};
}

static void remember(CampaignSync *sync, const Record *records, Origin origin)
{
    array_each (record, records)
        if (campaign_sync_may_send(sync, record))
            replay_log_add_record(sync->replay_log, sync->number, record, origin);
}

static void remember_in_flight(CampaignSync *sync)
{
    const Batch *batch = &sync->in_flight.batch;
    Record *records;
    Error error;
    records_unpack(&batch->records, &records, &error);
    remember(sync, records, FOUND_HERE);
    records_free(records);
    replay_log_add_hits(sync->replay_log, batch->number, batch->added.crashes);
}

static bool take_ack(CampaignSync *sync, Ack *ack, Error *error)
{
    AUTO_ARRAY Record *records = NULL;
    if (ack->number != sync->number)
        return fail(error, "the master acknowledges a batch that was not sent");
    if (!records_unpack(&ack->records, &records, error))
        return fail_within(error, "cannot read the master's records");
    remember_in_flight(sync);
    remember(sync, records, FOUND_ELSEWHERE);
    array_each (record, records)
        record_log_add(sync->record_log, record);
    if (sync->wants_totals)
        record_log_set_totals(sync->record_log, &ack->totals);
    message_free(&sync->in_flight);
    if (sync->number == 1)
        sync->joined_at = ack->progress.microseconds;
    sync->acknowledged = sync->number;
    sync->cursor = ack->cursor;
    sync->progress = ack->progress;
    return true;
}

static void trim_spool(CampaignSync *sync)
{
    if (outbox_has_copies(sync->outbox)) {
        spool_drop(sync->spool, SPOOL_SENT);
        spool_drop(sync->spool, SPOOL_COUNTS);
        return;
    }
    spool_remove(sync->spool);
    sync->spool = NULL;
}

void campaign_sync_put_off_totals(CampaignSync *sync)
{
    uint64_t spread = sync->progress.workers * TOTALS_MICROSECONDS_A_WORKER * 2, chance;
    random_bytes(&chance, sizeof chance);
    sync->totals_due_at = clock_microseconds() + MAX(TOTALS_MICROSECONDS, chance % (spread + 1));
}

static void schedule_next_batch(CampaignSync *sync, bool more, uint32_t milliseconds)
{
    uint64_t now = clock_microseconds();
    sync->due_at = more ? now : now + (uint64_t)milliseconds * 1000;
    if (sync->wants_totals && !more) {
        sync->wants_totals = false;
        campaign_sync_put_off_totals(sync);
    }
}

/* The batch in flight goes again, as the one after the last that the master has. The journal has
 * taken another course since that one, so it is read from its start. */
static SyncOutcome go_back(CampaignSync *sync, uint64_t last, bool leaving, Error *error)
{
    if (last >= sync->acknowledged) {
        fail(error, "the master asks again for batches that it has");
        return SYNC_REFUSED;
    }
    log_line(LOG_WARNING, "%s: the master has gone back in time; sending again what it lacks",
             sync->campaign);
    Batch *batch = &sync->in_flight.batch;
    batch->acknowledged = sync->acknowledged = last;
    batch->cursor = sync->cursor = (Cursor){sync->cursor.epoch};
    sync->left_more = true;
    sync->due_at = clock_microseconds();
    if (replay_log_requeue(sync->replay_log, last, sync->outbox) || leaving)
        return SYNC_MORE;
    /* What the fuzz threads know and the master lacks would otherwise never be found again. */
    fail(error, "campaign '%s' went further back than this worker remembers", sync->campaign);
    return SYNC_CHANGED;
}

static SyncOutcome conclude(CampaignSync *sync, Ack *ack, bool leaving, Error *error)
{
    if (ack->went_back)
        return go_back(sync, ack->number, leaving, error);
    bool is_restored = sync->cursor.epoch && sync->cursor.epoch != ack->cursor.epoch;
    bool more = sync->left_more || sync->in_flight.batch.leaving != leaving || sync->spool;
    if (!take_ack(sync, ack, error))
        return SYNC_REFUSED;
    if (sync->spool)
        trim_spool(sync);
    more |= ack->more && (sync->reads_ahead ||
                          record_log_unread_programs(sync->record_log) < UNREAD_PROGRAMS_MAX);
    schedule_next_batch(sync, more, ack->milliseconds);
    if (is_restored && !leaving) {
        fail(error, "campaign '%s' was restored", sync->campaign);
        return SYNC_CHANGED;
    }
    return more ? SYNC_MORE : SYNC_DONE;
}

static bool is_offered(CampaignSync *sync, const HelloReply *hello_reply, Error *error)
{
    array_each (offer, hello_reply->campaigns) {
        if (offer->identity != sync->identity || strcmp(offer->name, sync->campaign) != 0)
            continue;
        sync->has_moved = strcmp(offer->build, sync->build) != 0;
        return !sync->has_moved || fail(error, "campaign '%s' has a new build", sync->campaign);
    }
    return fail(error, "the master no longer serves this campaign '%s'", sync->campaign);
}

static bool has_same_focus(const CampaignSync *sync, const HelloReply *hello_reply, Error *error)
{
    bool is_same = arrlen(sync->focus) == arrlen(hello_reply->focus);
    for (size_t i = 0; is_same && i < arrlenu(sync->focus); i++)
        is_same = strcmp(sync->focus[i], hello_reply->focus[i]) == 0;
    return is_same || fail(error, "campaign '%s' has another focus", sync->campaign);
}

SyncOutcome sync_batch(Client *client, CampaignSync *sync, bool leaving, Error *error)
{
    if (sync->in_flight.kind != MESSAGE_BATCH)
        make_batch(client, sync, leaving);
    SyncOutcome outcome = client_connect(client, error);
    if (outcome != SYNC_DONE)
        return outcome;
    const HelloReply *hello_reply = client_hello_reply(client);
    if (!is_offered(sync, hello_reply, error) ||
        (!leaving && !has_same_focus(sync, hello_reply, error)))
        return SYNC_CHANGED;
    Message reply;
    outcome = client_call(client, &sync->in_flight, MESSAGE_ACK, &reply, error);
    if (outcome != SYNC_DONE)
        return outcome;
    outcome = conclude(sync, &reply.ack, leaving, error);
    message_free(&reply);
    return outcome;
}

static bool spool_records(CampaignSync *sync, SpoolPart part, Error *error)
{
    AUTO_BUFFER Buffer fresh = {0};
    outbox_copy_fresh(sync->outbox, part == SPOOL_CRASHES, &fresh);
    bool ok = fresh.size == 0 || spool_append(sync->spool, part, &fresh, error);
    if (ok)
        outbox_mark_copied(sync->outbox, part == SPOOL_CRASHES, fresh.size);
    return ok;
}

static bool spool_in_flight(CampaignSync *sync, Error *error)
{
    if (sync->in_flight.kind != MESSAGE_BATCH || sync->spooled_number == sync->number)
        return true;
    if (!spool_put(sync->spool, SPOOL_SENT, &sync->in_flight, error))
        return false;
    sync->spooled_number = sync->number;
    return true;
}

/* They take the number of the batch that this worker would send them in, so only one counts. */
static bool spool_counts(const Client *client, CampaignSync *sync, Error *error)
{
    Message next = {MESSAGE_BATCH, .batch = next_batch(client, sync)};
    next.batch.added = outbox_copy_counts(sync->outbox);
    bool ok = spool_put(sync->spool, SPOOL_COUNTS, &next, error);
    counters_free(&next.batch.added);
    return ok;
}

bool sync_spool(const Client *client, CampaignSync *sync, Error *error)
{
    if (sync->spool && !spool_is_held(sync->spool)) {
        spool_close(sync->spool);
        sync->spool = NULL;
        sync->spooled_number = 0;
        outbox_unmark_copies(sync->outbox);
    }
    if (!sync->spool)
        sync->spool = spool_create(sync->identity, sync->build, error);
    return sync->spool && spool_records(sync, SPOOL_CRASHES, error) &&
           spool_in_flight(sync, error) && spool_records(sync, SPOOL_FINDS, error) &&
           spool_counts(client, sync, error);
}
