/* Sending what a worker that has ended left in its spool. */
#include "common/containers.h"
#include "common/log.h"
#include "common/rng.h"
#include "worker/sync/batch.h"

/* At one time. A spool that cannot be removed must not hold up the sync for ever. */
enum { SPOOLS_MAX = 64 };

typedef struct {
    Client *client;
    const Channel *channel;
    const Spool *spool;
    char *earlier_build; /* the spool's, or NULL if that is the campaign's */
    Batch page; /* the next batch of records, from a worker that exists only to send them */
    bool is_damaged;
} Salvage;

static SyncOutcome deliver(const Salvage *salvage, Batch batch, Error *error)
{
    Message answer;
    batch.campaign = salvage->channel->campaign;
    batch.build = salvage->channel->build;
    batch.leaving = true;
    batch.wants_totals = false;
    batch.acknowledged = 0;
    SyncOutcome outcome = client_ask(salvage->client, &(Message){MESSAGE_BATCH, .batch = batch},
                                     MESSAGE_RECEIPT, &answer, error);
    if (outcome == SYNC_DONE)
        message_free(&answer);
    return outcome;
}

static SyncOutcome send_page(Salvage *salvage, Error *error)
{
    Batch *batch = &salvage->page;
    if (batch->records.size == 0)
        return SYNC_DONE;
    batch->number++;
    SyncOutcome outcome = deliver(salvage, *batch, error);
    buffer_clear(&batch->records);
    return outcome;
}

/* Past damage, it tries each byte in turn as the start of a record. */
static bool read_next(Salvage *salvage, Scanner *rest, Record *record)
{
    Error damage;
    while (rest->left > 0) {
        Scanner ahead = *rest;
        if (record_unpack(&ahead, record, &damage)) {
            *rest = ahead;
            return true;
        }
        salvage->is_damaged = true;
        *rest = (Scanner){rest->next + 1, rest->left - 1};
    }
    return false;
}

/* Of an earlier build only crashes mean anything. */
static void add_to_page(Salvage *salvage, Record record)
{
    Error damage;
    if (salvage->earlier_build && record.kind != RECORD_CRASH)
        return;
    if (salvage->earlier_build && !(record.crash.build && *record.crash.build))
        record.crash.build = salvage->earlier_build;
    if (!channel_may_send(salvage->channel, &record) ||
        !record_pack(&record, &salvage->page.records, &damage))
        salvage->is_damaged = true;
}

static SyncOutcome send_records(Salvage *salvage, const Buffer *packed, Error *error)
{
    Scanner rest = {(const uint8_t *)packed->data, packed->size};
    SyncOutcome outcome = SYNC_DONE;
    for (Record record; outcome == SYNC_DONE && read_next(salvage, &rest, &record);) {
        add_to_page(salvage, record);
        record_free(&record);
        if (salvage->page.records.size >= PAGE_SIZE_FULL)
            outcome = send_page(salvage, error);
    }
    return outcome == SYNC_DONE ? send_page(salvage, error) : outcome;
}

/* Its counts keep their worker's id and number, by which the master knows whether it has them. */
static SyncOutcome send_batch(Salvage *salvage, const Buffer *packed, Error *error)
{
    Message message;
    Error damage;
    Scanner bytes = {(const uint8_t *)packed->data, packed->size};
    if (!message_unpack(&message, bytes, "", &damage) || message.kind != MESSAGE_BATCH) {
        message_free(&message);
        return send_records(salvage, packed, error);
    }
    SyncOutcome outcome = send_records(salvage, &message.batch.records, error);
    buffer_clear(&message.batch.records);
    if (outcome == SYNC_DONE && !salvage->earlier_build)
        outcome = deliver(salvage, message.batch, error);
    message_free(&message);
    return outcome;
}

static SyncOutcome send_parts(Salvage *salvage, Error *error)
{
    static const struct {
        SpoolPart part;
        SyncOutcome (*send)(Salvage *, const Buffer *, Error *);
    } steps[] = {
        {SPOOL_CRASHES, send_records},
        {SPOOL_SENT, send_batch},
        {SPOOL_COUNTS, send_batch},
        {SPOOL_FINDS, send_records},
    };
    SyncOutcome outcome = SYNC_DONE;
    for (size_t i = 0; outcome == SYNC_DONE && i < COUNT_OF(steps); i++) {
        Buffer bytes = {0};
        Error unreadable;
        if (!spool_read(salvage->spool, steps[i].part, &bytes, &unreadable)) {
            log_line(LOG_WARNING, "%s", unreadable.message);
            salvage->is_damaged = true;
        }
        outcome = steps[i].send(salvage, &bytes, error);
        buffer_free(&bytes);
    }
    return outcome;
}

static SyncOutcome send_spool(Client *client, const Channel *channel, const Spool *spool,
                              bool *is_damaged, Error *error)
{
    char *build = spool_build(spool);
    Salvage salvage = {client, channel, spool, strcmp(build, channel->build) != 0 ? build : NULL,
                       client_batch(client)};
    Batch *batch = &salvage.page;
    random_bytes(&batch->worker, sizeof batch->worker);
    SyncOutcome outcome = send_parts(&salvage, error);
    *is_damaged = salvage.is_damaged;
    buffer_free(&batch->records);
    free(build);
    return outcome;
}

static SyncOutcome keep_damaged(const Channel *channel, Spool *spool, Error *error)
{
    if (!spool_set_aside(spool, error))
        return SYNC_REFUSED;
    log_line(LOG_WARNING,
             "%s: an earlier worker's spool is damaged; all that can be read was handed in, and "
             "the spool is kept in %s",
             channel->campaign, spool_folder(spool));
    return SYNC_DONE;
}

/* It frees the spool. */
static SyncOutcome hand_in(Client *client, const Channel *channel, Spool *spool, Error *error)
{
    bool is_damaged;
    SyncOutcome outcome = send_spool(client, channel, spool, &is_damaged, error);
    if (outcome == SYNC_DONE && !is_damaged) {
        spool_remove(spool);
        log_line(LOG_PROGRESS, "%s: handed in what an earlier worker had spooled",
                 channel->campaign);
        return SYNC_DONE;
    }
    if (outcome == SYNC_DONE)
        outcome = keep_damaged(channel, spool, error);
    if (outcome != SYNC_DONE)
        fail_within(error, "cannot hand in the spool %s", spool_folder(spool));
    spool_close(spool);
    return outcome;
}

SyncOutcome sync_salvage(Client *client, const Channel *channel, Error *error)
{
    SyncOutcome outcome = SYNC_DONE;
    Spool *spool;
    for (int i = 0;
         outcome == SYNC_DONE && i < SPOOLS_MAX && (spool = spool_adopt(channel->identity)); i++)
        outcome = hand_in(client, channel, spool, error);
    return outcome;
}
