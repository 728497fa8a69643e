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

void channel_init(Channel *channel, const CampaignOffer *offer)
{
    *channel = (Channel){string_copy(offer->name), string_copy(offer->build),
                         offer->identity,          .replica = replica_new(),
                         .outbox = outbox_new(),   .replay_log = replay_log_new()};
    random_bytes(&channel->worker, sizeof channel->worker);
}

void channel_free(Channel *channel)
{
    free(channel->campaign);
    free(channel->build);
    replica_free(channel->replica);
    outbox_free(channel->outbox);
    replay_log_free(channel->replay_log);
    message_free(&channel->in_flight);
    spool_close(channel->spool);
}

bool channel_may_send(const Channel *channel, const Record *record)
{
    const uint32_t *edges = record->kind == RECORD_PROGRAM ? record->program.edges : NULL;
    return arrlen(edges) == 0 || channel->edge_count == 0 || arrlast(edges) < channel->edge_count;
}

/* It borrows its strings. */
static Batch next_batch(const Client *client, const Channel *channel)
{
    Batch batch = client_batch(client);
    batch.campaign = channel->campaign;
    batch.build = channel->build;
    batch.worker = channel->worker;
    batch.number = channel->number + 1;
    batch.cursor = channel->cursor;
    batch.acknowledged = channel->acknowledged;
    batch.joined_at = channel->joined_at;
    return batch;
}

static void make_batch(const Client *client, Channel *channel, bool leaving)
{
    /* Totals are asked for along with the attribute counts, so that they include them. */
    if (leaving || (!channel->wants_totals && clock_microseconds() >= channel->totals_due_at)) {
        outbox_release_attributes(channel->outbox);
        channel->wants_totals = !leaving;
    }
    Batch batch = next_batch(client, channel);
    batch.campaign = string_copy(batch.campaign);
    batch.build = string_copy(batch.build);
    batch.worker_name = string_copy(batch.worker_name);
    batch.leaving = leaving;
    batch.wants_totals = channel->wants_totals;
    channel->left_more = outbox_fill(channel->outbox, &batch);
    channel->number = batch.number;
    channel->in_flight = (Message){MESSAGE_BATCH, .batch = batch};
}

static void remember(Channel *channel, const Record *records, Origin origin)
{
    array_each (record, records)
        if (channel_may_send(channel, record))
            replay_log_add_record(channel->replay_log, channel->number, record, origin);
}

static void remember_in_flight(Channel *channel)
{
    const Batch *batch = &channel->in_flight.batch;
    Record *records;
    Error error;
    records_unpack(&batch->records, &records, &error);
    remember(channel, records, FOUND_HERE);
    records_free(records);
    replay_log_add_hits(channel->replay_log, batch->number, batch->added.crashes);
}

static bool take_receipt(Channel *channel, Receipt *receipt, Error *error)
{
    Record *records;
    if (receipt->number != channel->number)
        return fail(error, "the master acknowledges a batch that was not sent");
    if (!records_unpack(&receipt->records, &records, error))
        return fail_within(error, "cannot read the master's records");
    remember_in_flight(channel);
    remember(channel, records, FOUND_ELSEWHERE);
    array_each (record, records)
        replica_add(channel->replica, record);
    arrfree(records);
    if (channel->wants_totals)
        replica_set_totals(channel->replica, &receipt->totals);
    message_free(&channel->in_flight);
    if (channel->number == 1)
        channel->joined_at = receipt->progress.microseconds;
    channel->acknowledged = channel->number;
    channel->cursor = receipt->cursor;
    channel->progress = receipt->progress;
    return true;
}

static void trim_spool(Channel *channel)
{
    if (outbox_has_copies(channel->outbox)) {
        spool_drop(channel->spool, SPOOL_SENT);
        spool_drop(channel->spool, SPOOL_COUNTS);
        return;
    }
    spool_remove(channel->spool);
    channel->spool = NULL;
}

void channel_put_off_totals(Channel *channel)
{
    uint64_t spread = channel->progress.workers * TOTALS_MICROSECONDS_A_WORKER * 2, chance;
    random_bytes(&chance, sizeof chance);
    channel->totals_due_at = clock_microseconds() + MAX(TOTALS_MICROSECONDS, chance % (spread + 1));
}

static void plan_next_batch(Channel *channel, bool more, uint32_t milliseconds)
{
    uint64_t now = clock_microseconds();
    channel->due_at = more ? now : now + (uint64_t)milliseconds * 1000;
    if (channel->wants_totals && !more) {
        channel->wants_totals = false;
        channel_put_off_totals(channel);
    }
}

/* The batch in flight goes again, as the one after the last that the master has. The journal has
 * taken another course since that one, so it is read from its start. */
static SyncOutcome go_back(Channel *channel, uint64_t last, bool leaving, Error *error)
{
    if (last >= channel->acknowledged) {
        fail(error, "the master asks again for batches that it has");
        return SYNC_REFUSED;
    }
    log_line(LOG_WARNING, "%s: the master has gone back in time; handing in again what it lacks",
             channel->campaign);
    Batch *batch = &channel->in_flight.batch;
    batch->acknowledged = channel->acknowledged = last;
    batch->cursor = channel->cursor = (Cursor){channel->cursor.epoch};
    channel->left_more = true;
    channel->due_at = clock_microseconds();
    if (replay_log_hand_back(channel->replay_log, last, channel->outbox) || leaving)
        return SYNC_MORE;
    /* What the fuzz threads know and the master lacks would otherwise never be found again. */
    fail(error, "campaign '%s' went further back than this worker remembers", channel->campaign);
    return SYNC_CHANGED;
}

static SyncOutcome conclude(Channel *channel, Receipt *receipt, bool leaving, Error *error)
{
    if (receipt->went_back)
        return go_back(channel, receipt->number, leaving, error);
    bool is_restored = channel->cursor.epoch && channel->cursor.epoch != receipt->cursor.epoch;
    bool more = channel->left_more || channel->in_flight.batch.leaving != leaving || channel->spool;
    if (!take_receipt(channel, receipt, error))
        return SYNC_REFUSED;
    if (channel->spool)
        trim_spool(channel);
    more |= receipt->more && (channel->reads_ahead ||
                              replica_unread_programs(channel->replica) < UNREAD_PROGRAMS_MAX);
    plan_next_batch(channel, more, receipt->milliseconds);
    if (is_restored && !leaving) {
        fail(error, "campaign '%s' was restored", channel->campaign);
        return SYNC_CHANGED;
    }
    return more ? SYNC_MORE : SYNC_DONE;
}

static bool is_offered(const Channel *channel, const Welcome *welcome, Error *error)
{
    array_each (offer, welcome->campaigns)
        if (offer->identity == channel->identity && strcmp(offer->name, channel->campaign) == 0)
            return strcmp(offer->build, channel->build) == 0 ||
                   fail(error, "campaign '%s' has a new build", channel->campaign);
    return fail(error, "the master no longer serves this campaign '%s'", channel->campaign);
}

SyncOutcome sync_batch(Client *client, Channel *channel, bool leaving, Error *error)
{
    if (channel->in_flight.kind != MESSAGE_BATCH)
        make_batch(client, channel, leaving);
    SyncOutcome outcome = client_connect(client, error);
    if (outcome != SYNC_DONE)
        return outcome;
    if (!is_offered(channel, client_welcome(client), error))
        return SYNC_CHANGED;
    Message answer;
    outcome = client_ask(client, &channel->in_flight, MESSAGE_RECEIPT, &answer, error);
    if (outcome != SYNC_DONE)
        return outcome;
    outcome = conclude(channel, &answer.receipt, leaving, error);
    message_free(&answer);
    return outcome;
}

static bool spool_records(Channel *channel, SpoolPart part, Error *error)
{
    Buffer fresh = {0};
    outbox_copy_fresh(channel->outbox, part == SPOOL_CRASHES, &fresh);
    bool ok = fresh.size == 0 || spool_append(channel->spool, part, &fresh, error);
    if (ok)
        outbox_mark_copied(channel->outbox, part == SPOOL_CRASHES, fresh.size);
    buffer_free(&fresh);
    return ok;
}

static bool spool_in_flight(Channel *channel, Error *error)
{
    if (channel->in_flight.kind != MESSAGE_BATCH || channel->spooled_number == channel->number)
        return true;
    if (!spool_put(channel->spool, SPOOL_SENT, &channel->in_flight, error))
        return false;
    channel->spooled_number = channel->number;
    return true;
}

/* They take the number of the batch that this worker would send them in, so only one counts. */
static bool spool_counts(const Client *client, Channel *channel, Error *error)
{
    Message next = {MESSAGE_BATCH, .batch = next_batch(client, channel)};
    next.batch.added = outbox_copy_counts(channel->outbox);
    bool ok = spool_put(channel->spool, SPOOL_COUNTS, &next, error);
    counters_free(&next.batch.added);
    return ok;
}

bool sync_spool(const Client *client, Channel *channel, Error *error)
{
    if (channel->spool && !spool_is_held(channel->spool)) {
        spool_close(channel->spool);
        channel->spool = NULL;
        channel->spooled_number = 0;
        outbox_unmark_copies(channel->outbox);
    }
    if (!channel->spool)
        channel->spool = spool_create(channel->identity, channel->build, error);
    return channel->spool && spool_records(channel, SPOOL_CRASHES, error) &&
           spool_in_flight(channel, error) && spool_records(channel, SPOOL_FINDS, error) &&
           spool_counts(client, channel, error);
}
