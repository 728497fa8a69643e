/* Sending what a worker that has ended left in its spool. */
#include "common/log.h"
#include "common/rng.h"
#include "worker/sync/batch.h"

/* At one time. A spool that cannot be removed must not hold up the sync for ever. */
enum { SPOOLS_MAX = 64 };

typedef struct {
    Client *client;
    const CampaignSync *sync;
    const Spool *spool;
    char *earlier_build; /* the spool's, or NULL if that is the campaign's */
    Batch page; /* the next batch of records, from a worker that exists only to send them */
    bool is_damaged;
} Recovery;

static SyncOutcome deliver(const Recovery *recovery, Batch batch, Error *error)
{
    Message reply;
    batch.campaign = recovery->sync->campaign;
    batch.build = recovery->sync->build;
    batch.leaving = true;
    batch.wants_totals = false;
    batch.acknowledged = 0;
    SyncOutcome outcome = client_call(recovery->client, &(Message){MESSAGE_BATCH, .batch = batch},
                                      MESSAGE_ACK, &reply, error);
    if (outcome == SYNC_DONE)
        message_free(&reply);
    return outcome;
}

static SyncOutcome send_page(Recovery *recovery, Error *error)
{
    Batch *batch = &recovery->page;
    if (batch->records.size == 0)
        return SYNC_DONE;
    batch->number++;
    SyncOutcome outcome = deliver(recovery, *batch, error);
    buffer_clear(&batch->records);
    return outcome;
}

/* Past damage, it tries each byte in turn as the start of a record. */
static bool read_next(Recovery *recovery, MsgpackReader *rest, Record *record)
{
    Error damage;
    while (rest->left > 0) {
        MsgpackReader ahead = *rest;
        if (record_unpack(&ahead, record, &damage)) {
            *rest = ahead;
            return true;
        }
        recovery->is_damaged = true;
        *rest = (MsgpackReader){rest->next + 1, rest->left - 1};
    }
    return false;
}

/* Of an earlier build's records, crashes and programs are worth having. A program's edges mean
 * nothing now, so it goes as one that is kept without any. Returns false for the rest. */
static bool carry_over(Record *record, char *build)
{
    if (record->kind == RECORD_PROGRAM) {
        record->program.edges = NULL;
        record->program.novelty = record->program.id;
        return record->program.encoding.size > 0;
    }
    if (!record_is_finding(record))
        return false;
    CrashRecord *crash = record->kind == RECORD_CRASH ? &record->crash : &record->pending.seen;
    if (!(crash->build && *crash->build))
        crash->build = build;
    return true;
}

/* It changes only its own copy of the record. */
static void add_to_page(Recovery *recovery, Record record)
{
    Error damage;
    if (recovery->earlier_build && !carry_over(&record, recovery->earlier_build))
        return;
    if (!campaign_sync_may_send(recovery->sync, &record) ||
        !record_pack(&record, &recovery->page.records, &damage))
        recovery->is_damaged = true;
}

static SyncOutcome send_records(Recovery *recovery, const Buffer *packed, Error *error)
{
    MsgpackReader rest = READER_OF(packed);
    SyncOutcome outcome = SYNC_DONE;
    for (Record record; outcome == SYNC_DONE && read_next(recovery, &rest, &record);) {
        add_to_page(recovery, record);
        record_free(&record);
        if (recovery->page.records.size >= PAGE_SIZE_FULL)
            outcome = send_page(recovery, error);
    }
    return outcome == SYNC_DONE ? send_page(recovery, error) : outcome;
}

/* Its counts keep their worker's id and number, by which the master knows whether it has them. */
static SyncOutcome send_batch(Recovery *recovery, const Buffer *packed, Error *error)
{
    Message message;
    Error damage;
    if (!message_unpack(&message, READER_OF(packed), "", &damage) ||
        message.kind != MESSAGE_BATCH) {
        message_free(&message);
        return send_records(recovery, packed, error);
    }
    SyncOutcome outcome = send_records(recovery, &message.batch.records, error);
    buffer_clear(&message.batch.records);
    Batch batch = message.batch;
    /* A hit on an earlier build would bring a fixed crash back, and an attribute may be gone. */
    if (recovery->earlier_build) {
        batch.added.crashes = NULL;
        batch.added.attributes = NULL;
    }
    if (outcome == SYNC_DONE)
        outcome = deliver(recovery, batch, error);
    message_free(&message);
    return outcome;
}

static SyncOutcome send_parts(Recovery *recovery, Error *error)
{
    static const struct {
        SpoolPart part;
        SyncOutcome (*send)(Recovery *, const Buffer *, Error *);
    } steps[] = {
        {SPOOL_CRASHES, send_records},
        {SPOOL_SENT, send_batch},
        {SPOOL_COUNTS, send_batch},
        {SPOOL_FINDS, send_records},
    };
    SyncOutcome outcome = SYNC_DONE;
    for (size_t i = 0; outcome == SYNC_DONE && i < COUNT_OF(steps); i++) {
        AUTO_BUFFER Buffer bytes = {0};
        Error unreadable;
        if (!spool_read(recovery->spool, steps[i].part, &bytes, &unreadable)) {
            log_line(LOG_WARNING, "%s", unreadable.message);
            recovery->is_damaged = true;
        }
        outcome = steps[i].send(recovery, &bytes, error);
    }
    return outcome;
}

static SyncOutcome keep_damaged(const CampaignSync *sync, Spool *spool, Error *error)
{
    if (!spool_set_aside(spool, error))
        return SYNC_REFUSED;
    log_line(LOG_WARNING,
             "%s: an earlier worker's spool is damaged; all that can be read was sent, and "
             "the spool is kept in %s",
             sync->campaign, spool_folder(spool));
    return SYNC_DONE;
}

/* It frees the spool. */
static SyncOutcome recover(Client *client, const CampaignSync *sync, Spool *spool, Error *error)
{
    AUTO_FREE char *build = spool_build(spool);
    Recovery recovery = {client, sync, spool, strcmp(build, sync->build) != 0 ? build : NULL,
                         client_batch(client)};
    random_bytes(&recovery.page.worker, sizeof recovery.page.worker);
    SyncOutcome outcome = send_parts(&recovery, error);
    buffer_free(&recovery.page.records);
    if (outcome == SYNC_DONE && !recovery.is_damaged) {
        spool_remove(spool);
        log_line(LOG_PROGRESS, "%s: sent what an earlier worker had spooled", sync->campaign);
        return SYNC_DONE;
    }
    if (outcome == SYNC_DONE)
        outcome = keep_damaged(sync, spool, error);
    if (outcome != SYNC_DONE)
        fail_within(error, "cannot send the spool %s", spool_folder(spool));
    spool_close(spool);
    return outcome;
}

SyncOutcome sync_recover_spools(Client *client, const CampaignSync *sync, Error *error)
{
    SyncOutcome outcome = SYNC_DONE;
    Spool *spool;
    for (int i = 0; outcome == SYNC_DONE && i < SPOOLS_MAX && (spool = spool_adopt(sync->identity));
         i++)
        outcome = recover(client, sync, spool, error);
    return outcome;
}
