/* One connection to the master. Private to the transport. It belongs to nng's threads while it
 * reads or writes, and to the server's user from when its request is whole until it has a reply. */
#pragma once

#include <netinet/in.h>
#include <stdatomic.h>

#include "proto/transport/framing.h"
#include "proto/transport/transport.h"

/* What all the connections of a server have in memory, in bytes. */
typedef struct {
    atomic_size_t requests, replies;
} MemoryUse;

typedef enum {
    STAGE_HEAD,
    STAGE_THROTTLED, /* other requests take too much memory, so this one's body is not read yet */
    STAGE_BODY,
    STAGE_REPLY,
    STAGE_LINGER, /* after a refusal, until the client has read it */
} ConnectionStage;

struct Connection {
    Server *server;
    MemoryUse *memory;
    nng_stream *stream;
    nng_aio *operation;
    char origin[INET6_ADDRSTRLEN];
    atomic_bool is_authenticated;
    _Atomic(const char *) close_reason; /* why the server closed the stream, if it did */
    bool over_tls, is_refused, ended;
    /* Under the server's lock: it waits for its handshake, which starts in this round. */
    bool is_queued;
    uint64_t round;

    ConnectionStage stage;
    /* Of the stage, by clock_microseconds(). The server watches it, since nng's own time-out
     * never fires on a TLS stream that was lost between two operations. */
    _Atomic uint64_t deadline;
    uint8_t head[FRAME_HEAD_SIZE];
    uint8_t *bytes; /* the request or the reply */
    size_t size, done;
    uint64_t window_ends;
    unsigned small_requests; /* within the window */
};

Connection *connection_new(Server *server, MemoryUse *memory, nng_stream *stream);
void connection_start(Connection *connection);
/* Not from one of nng's threads. */
void connection_free(Connection *connection);

/* In server.c. Takes over a connection whose request is whole, or that has `ended`. */
void server_hand_over(Server *server, Connection *connection);
/* Logs at most a few warnings a minute. */
void server_warn(Server *server, const char *verb, const Connection *connection,
                 const char *reason);
