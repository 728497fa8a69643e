/* Sending what a worker that has ended left in its spool. */
#include "common/containers.h"
#include "common/log.h"
#include "common/rng.h"
#include "worker/sync.h"

/* At one time. A spool that cannot be removed must not hold up the sync for ever. */
enum { SPOOLS_MAX = 64 };

typedef struct {
    Client *client;
    const Spool *spool;
    bool is_current; /* of the campaign's build */
    Message page;    /* the next batch of records, from a worker that exists only to send them */
} Salvage;

static SyncOutcome deliver(Client *client, Message *batch, Error *error)
{
    Message answer;
    batch->batch.leaving = true;
    batch->batch.wants_totals = false;
    SyncOutcome outcome = client_ask(client, batch, MESSAGE_RECEIPT, &answer, error);
    if (outcome == SYNC_DONE)
        message_free(&answer);
    return outcome;
}

static SyncOutcome send_page(Salvage *salvage, Error *error)
{
    Batch *batch = &salvage->page.batch;
    if (batch->records.size == 0)
        return SYNC_DONE;
    batch->number++;
    SyncOutcome outcome = deliver(salvage->client, &salvage->page, error);
    buffer_clear(&batch->records);
    return outcome;
}

/* A kill may have cut off the last record. Of an earlier build only crashes mean anything. */
static SyncOutcome send_records(Salvage *salvage, const Buffer *packed, Error *error)
{
    Buffer *page = &salvage->page.batch.records;
    Scanner rest = {(const uint8_t *)packed->data, packed->size};
    SyncOutcome outcome = SYNC_DONE;
    Record record;
    Error damage;
    while (outcome == SYNC_DONE && records_go_on(&rest) && record_unpack(&rest, &record, &damage)) {
        if (salvage->is_current || record.kind == RECORD_CRASH)
            record_pack(&record, page, &damage);
        record_free(&record);
        if (page->size >= PAGE_SIZE_FULL)
            outcome = send_page(salvage, error);
    }
    return outcome == SYNC_DONE ? send_page(salvage, error) : outcome;
}

/* It keeps its worker's id and number, by which the master knows whether it has counted it. */
static SyncOutcome send_batch(Salvage *salvage, const Buffer *packed, Error *error)
{
    Message message;
    Error damage;
    SyncOutcome outcome = SYNC_DONE;
    Scanner bytes = {(const uint8_t *)packed->data, packed->size};
    if (message_unpack(&message, bytes, "", &damage) && message.kind == MESSAGE_BATCH)
        outcome = salvage->is_current ? deliver(salvage->client, &message, error)
                                      : send_records(salvage, &message.batch.records, error);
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
        outcome = spool_read(salvage->spool, steps[i].part, &bytes, error)
                      ? steps[i].send(salvage, &bytes, error)
                      : SYNC_REFUSED;
        buffer_free(&bytes);
    }
    return outcome;
}

static SyncOutcome send_spool(Client *client, const Channel *channel, const Spool *spool,
                              Error *error)
{
    Salvage salvage = {client, spool, spool_is_of_build(spool, channel->build),
                       .page = {MESSAGE_BATCH, .batch = client_batch(client)}};
    Batch *batch = &salvage.page.batch;
    batch->campaign = channel->campaign;
    batch->build = channel->build;
    random_bytes(&batch->worker, sizeof batch->worker);
    SyncOutcome outcome = send_parts(&salvage, error);
    buffer_free(&batch->records);
    return outcome;
}

SyncOutcome sync_salvage(Client *client, const Channel *channel, Error *error)
{
    Spool *spool;
    for (int i = 0; i < SPOOLS_MAX && (spool = spool_adopt(channel->identity)); i++) {
        SyncOutcome outcome = send_spool(client, channel, spool, error);
        if (outcome != SYNC_DONE) {
            fail_within(error, "cannot send the spool %s", spool_folder(spool));
            spool_close(spool);
            return outcome;
        }
        spool_remove(spool);
        log_line(LOG_PROGRESS, "%s: handed in what an earlier worker had spooled",
                 channel->campaign);
    }
    return SYNC_DONE;
}
