#include "worker/sync.h"

#include "common/clock.h"
#include "common/containers.h"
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
    *channel = (Channel){string_copy(offer->name), string_copy(offer->build), offer->identity,
                         .replica = replica_new(), .outbox = outbox_new()};
    random_bytes(&channel->worker, sizeof channel->worker);
}

void channel_free(Channel *channel)
{
    free(channel->campaign);
    free(channel->build);
    replica_free(channel->replica);
    outbox_free(channel->outbox);
    message_free(&channel->in_flight);
    spool_close(channel->spool);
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

static bool take_receipt(Channel *channel, Receipt *receipt, Error *error)
{
    Record *records;
    if (receipt->number != channel->number)
        return fail(error, "the master acknowledges a batch that was not sent");
    if (!records_unpack(&receipt->records, &records, error))
        return fail_within(error, "cannot read the master's records");
    array_each (record, records)
        replica_add(channel->replica, record);
    arrfree(records);
    if (channel->wants_totals)
        replica_set_totals(channel->replica, &receipt->totals);
    message_free(&channel->in_flight);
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

static SyncOutcome conclude(Channel *channel, Receipt *receipt, bool leaving, Error *error)
{
    bool is_restored = channel->cursor.epoch && channel->cursor.epoch != receipt->cursor.epoch;
    bool more = channel->left_more || channel->in_flight.batch.leaving != leaving || channel->spool;
    if (!take_receipt(channel, receipt, error))
        return SYNC_REFUSED;
    if (channel->spool)
        trim_spool(channel);
    more |= receipt->more && (channel->reads_ahead ||
                              replica_unread_programs(channel->replica) < UNREAD_PROGRAMS_MAX);
    plan_next_batch(channel, more, receipt->milliseconds);
    /* What this node knows and the backup lacks would otherwise never be found again. */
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
    if (!channel->spool)
        channel->spool = spool_create(channel->identity, channel->build, error);
    return channel->spool && spool_records(channel, SPOOL_CRASHES, error) &&
           spool_in_flight(channel, error) && spool_records(channel, SPOOL_FINDS, error) &&
           spool_counts(client, channel, error);
}
