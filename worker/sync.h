/* The worker's side of the sync, for one thread. */
#pragma once

#include <stdatomic.h>

#include "worker/outbox.h"
#include "worker/replica.h"

typedef struct SyncClient SyncClient;

/* One campaign's traffic. Other threads may use the replica and the outbox, and nothing else. */
typedef struct {
    char *campaign;
    char *build;
    Replica *replica;
    Outbox *outbox;
    Progress progress; /* of the last receipt */
    uint64_t due_at;   /* the next batch, by clock_microseconds() */

    Cursor cursor;
    uint64_t number;  /* of the last batch that was made */
    Buffer in_flight; /* that batch, until it is acknowledged */
    bool wants_totals, leaves, left_more;
    uint64_t totals_due_at;
} Channel;

typedef enum {
    SYNC_DONE,
    SYNC_MORE,    /* one side or the other has more: go again at once */
    SYNC_RETRY,   /* the error says why; nothing is lost */
    SYNC_REFUSED, /* the error says why; trying again will not help */
} SyncOutcome;

/* Calls end once clock_microseconds() has passed `*give_up_at`, which must outlive the client. */
SyncClient *sync_client_new(const char *join_file, uint32_t jobs,
                            const _Atomic uint64_t *give_up_at, Error *error);
void sync_client_free(SyncClient *client);

/* With SYNC_DONE it fills in a Welcome, for the caller to free. */
SyncOutcome sync_hello(SyncClient *client, Message *welcome, Error *error);
/* Sends one batch, the last again if that was not acknowledged, and takes in the receipt. When
 * `leaving`, SYNC_DONE means that the master has everything. */
SyncOutcome sync_batch(SyncClient *client, Channel *channel, bool leaving, Error *error);

void channel_init(Channel *channel, const CampaignOffer *offer);
void channel_free(Channel *channel);
