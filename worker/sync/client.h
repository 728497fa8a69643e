/* A worker's connection to its master, for one thread. It greets the master whenever it connects,
 * and reads the join file anew after every failure. */
#pragma once

#include <stdatomic.h>

#include "proto/messages.h"

typedef struct Client Client;

typedef struct {
    const char *join_file;
    uint32_t jobs;
    /* Calls end once clock_microseconds() has passed it. Another thread may lower it. */
    const _Atomic uint64_t *give_up_at;
    /* If set, it is called often while the master is slow to reply. */
    void (*on_silence)(void *context);
    void *context;
} ClientOptions;

typedef enum {
    SYNC_DONE,
    SYNC_MORE,    /* one side or the other has more: go again at once */
    SYNC_RETRY,   /* the error says why; nothing is lost */
    SYNC_CHANGED, /* the error says how the campaign is no longer the one that was joined */
    SYNC_REFUSED, /* the error says why; trying again will not help */
} SyncOutcome;

/* What the options point to must outlive the client. */
Client *client_new(const ClientOptions *options, Error *error);
void client_free(Client *client);

/* Whether the master's folders are on this machine. */
bool client_is_local(const Client *client);
/* A batch with what the client knows of this node. It borrows from the client. */
Batch client_batch(const Client *client);

bool client_is_connected(Client *client);
/* Unless it is connected. */
SyncOutcome client_connect(Client *client, Error *error);
/* That of the last connection. It lives until it connects again. */
const HelloReply *client_hello_reply(const Client *client);
/* Only while it is connected. With SYNC_DONE it fills in the reply, for the caller to free. */
SyncOutcome client_call(Client *client, const Message *request, MessageKind expected,
                        Message *reply, Error *error);
