#include "worker/sync.h"

#include <unistd.h>

#include "common/clock.h"
#include "common/containers.h"
#include "common/rng.h"
#include "proto/join.h"
#include "proto/transport.h"

enum { TOTALS_MICROSECONDS = 5 * 1000 * 1000 };

struct SyncClient {
    char *join_file;
    Join join;
    Link *link;
    const _Atomic uint64_t *give_up_at;
    uint64_t id;
    uint32_t jobs;
    char name[NAME_SIZE_MAX + 1];
};

SyncClient *sync_client_new(const char *join_file, uint32_t jobs,
                            const _Atomic uint64_t *give_up_at, Error *error)
{
    SyncClient *client = allocate(sizeof *client);
    *client = (SyncClient){string_copy(join_file), .give_up_at = give_up_at, .jobs = jobs};
    random_bytes(&client->id, sizeof client->id);
    gethostname(client->name, sizeof client->name - 1);
    if (join_read(&client->join, join_file, error)) {
        client->link = link_new(client->join.address, error);
        if (client->link)
            return client;
        fail_within(error, "%s", join_file);
    }
    sync_client_free(client);
    return NULL;
}

void sync_client_free(SyncClient *client)
{
    if (!client)
        return;
    link_free(client->link);
    join_free(&client->join);
    free(client->join_file);
    free(client);
}

/* A master that comes back may listen elsewhere. With another token it is another master. */
static void follow_master(SyncClient *client)
{
    Join join;
    Error ignored;
    if (!join_read(&join, client->join_file, &ignored))
        return;
    bool moved = strcmp(join.token, client->join.token) == 0 &&
                 strcmp(join.address, client->join.address) != 0;
    Link *link = moved ? link_new(join.address, &ignored) : NULL;
    if (!link) {
        join_free(&join);
        return;
    }
    link_free(client->link);
    join_free(&client->join);
    client->link = link;
    client->join = join;
}

static SyncOutcome read_answer(const Buffer *bytes, MessageKind expected, Message *answer,
                               Error *error)
{
    if (!message_unpack(answer, (Scanner){(const uint8_t *)bytes->data, bytes->size}, "", error)) {
        fail_within(error, "cannot read the master's answer");
        return SYNC_REFUSED;
    }
    if (answer->kind == expected)
        return SYNC_DONE;
    bool is_refusal = answer->kind == MESSAGE_REFUSAL;
    SyncOutcome outcome = is_refusal && !answer->refusal.lasting ? SYNC_RETRY : SYNC_REFUSED;
    fail(error, "the master refuses: %s", is_refusal ? answer->refusal.reason : "no reason given");
    message_free(answer);
    return outcome;
}

static SyncOutcome ask(SyncClient *client, const Buffer *request, MessageKind expected,
                       Message *answer, Error *error)
{
    Buffer bytes = {0};
    if (!link_call(client->link, request, &bytes, client->give_up_at, error)) {
        follow_master(client);
        return SYNC_RETRY;
    }
    SyncOutcome outcome = read_answer(&bytes, expected, answer, error);
    buffer_free(&bytes);
    return outcome;
}

SyncOutcome sync_hello(SyncClient *client, Message *welcome, Error *error)
{
    Buffer request = {0};
    SyncOutcome outcome = SYNC_REFUSED;
    if (message_pack(&(Message){MESSAGE_HELLO}, client->join.token, &request, error))
        outcome = ask(client, &request, MESSAGE_WELCOME, welcome, error);
    buffer_free(&request);
    return outcome;
}

static bool make_batch(SyncClient *client, Channel *channel, bool leaving, Error *error)
{
    /* Totals are asked for along with the attribute counts, so that they include them. */
    if (leaving || (!channel->wants_totals && clock_microseconds() >= channel->totals_due_at)) {
        outbox_release_attributes(channel->outbox);
        channel->wants_totals = !leaving;
    }
    Batch batch = {
        .campaign = channel->campaign,
        .build = channel->build,
        .worker = client->id,
        .worker_name = client->name,
        .jobs = client->jobs,
        .number = ++channel->number,
        .leaving = leaving,
        .wants_totals = channel->wants_totals,
        .cursor = channel->cursor,
    };
    channel->leaves = leaving;
    channel->left_more = outbox_fill(channel->outbox, &batch);
    bool ok = message_pack(&(Message){MESSAGE_BATCH, .batch = batch}, client->join.token,
                           &channel->in_flight, error);
    buffer_free(&batch.records);
    counters_free(&batch.added);
    return ok;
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
    buffer_free(&channel->in_flight);
    channel->cursor = receipt->cursor;
    channel->progress = receipt->progress;
    return true;
}

static void plan_next_batch(Channel *channel, bool more, uint32_t milliseconds)
{
    uint64_t now = clock_microseconds();
    channel->due_at = more ? now : now + (uint64_t)milliseconds * 1000;
    if (channel->wants_totals && !more) {
        channel->wants_totals = false;
        channel->totals_due_at = now + TOTALS_MICROSECONDS;
    }
}

SyncOutcome sync_batch(SyncClient *client, Channel *channel, bool leaving, Error *error)
{
    if (channel->in_flight.size == 0 && !make_batch(client, channel, leaving, error))
        return SYNC_REFUSED;
    Message answer;
    SyncOutcome outcome = ask(client, &channel->in_flight, MESSAGE_RECEIPT, &answer, error);
    if (outcome != SYNC_DONE)
        return outcome;
    bool more = answer.receipt.more || channel->left_more || channel->leaves != leaving;
    bool ok = take_receipt(channel, &answer.receipt, error);
    plan_next_batch(channel, more, answer.receipt.milliseconds);
    message_free(&answer);
    if (!ok)
        return SYNC_REFUSED;
    return more ? SYNC_MORE : SYNC_DONE;
}

void channel_init(Channel *channel, const CampaignOffer *offer)
{
    *channel =
        (Channel){string_copy(offer->name), string_copy(offer->build), replica_new(), outbox_new()};
}

void channel_free(Channel *channel)
{
    free(channel->campaign);
    free(channel->build);
    replica_free(channel->replica);
    outbox_free(channel->outbox);
    buffer_free(&channel->in_flight);
}
