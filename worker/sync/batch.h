/* The worker's side of the sync, for one thread. */
#pragma once

#include "worker/sync/client.h"
#include "worker/sync/record_log.h"
#include "worker/sync/replay_log.h"
#include "worker/sync/spool.h"

/* One campaign's traffic. Other threads may use the focus, the record log and the outbox. */
typedef struct {
    char *campaign;
    char *build;
    uint64_t identity;   /* the campaign's */
    uint32_t edge_count; /* the build's, or 0 if that is not known */
    char **focus;        /* as the master gave it; growable */
    uint64_t worker;     /* the id under which it sends */
    RecordLog *record_log;
    Outbox *outbox;
    Progress progress; /* of the last ack */
    uint64_t due_at;   /* the next batch, by clock_microseconds() */
    bool reads_ahead;  /* of the record log's readers, however far */

    Cursor cursor;
    uint64_t number;                  /* of the last batch that was made */
    Message in_flight;                /* that batch, until it is acknowledged */
    uint64_t acknowledged, joined_at; /* as a Batch has them */
    ReplayLog *replay_log;
    bool wants_totals, left_more;
    bool has_moved; /* the master has offered another build */
    uint64_t totals_due_at;
    Spool *spool;            /* NULL unless the master has been away */
    uint64_t spooled_number; /* of the batch that it holds */
} CampaignSync;

void campaign_sync_init(CampaignSync *sync, const CampaignOffer *offer);
/* Its spool stays on the disk, for another worker to send. */
void campaign_sync_free(CampaignSync *sync);
/* False of a record that was garbled on a disk, for which the master would refuse the batch. */
bool campaign_sync_may_send(const CampaignSync *sync, const Record *record);
/* To a random time, so that a cluster does not send all its attribute counts at once. */
void campaign_sync_put_off_totals(CampaignSync *sync);

/* Sends one batch, the last again if that was not acknowledged, and takes in the ack. When
 * `leaving`, SYNC_DONE means that the master has everything. */
SyncOutcome sync_batch(Client *client, CampaignSync *sync, bool leaving, Error *error);
/* Copies to the disk all that the master has not acknowledged. */
bool sync_spool(const Client *client, CampaignSync *sync, Error *error);

/* spool_recovery.c: sends and removes the spools that workers which have ended left of this
 * campaign. */
SyncOutcome sync_recover_spools(Client *client, const CampaignSync *sync, Error *error);
