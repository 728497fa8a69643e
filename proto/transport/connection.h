/* One connection to the master. Private to the transport. It belongs to nng's threads while it
 * reads or writes, and to the listener's user from when it is handed over until it is answered. */
#pragma once

#include <netinet/in.h>
#include <stdatomic.h>

#include "proto/transport/framing.h"
#include "proto/transport/transport.h"

/* What all the peers of a listener have in memory, in bytes. */
typedef struct {
    atomic_size_t requests, answers;
} Load;

typedef enum { PEER_HEAD, PEER_ROOM, PEER_BODY, PEER_ANSWER, PEER_FAREWELL } PeerStage;

struct Call {
    Listener *listener;
    Load *load;
    nng_stream *stream;
    nng_aio *operation;
    char origin[INET6_ADDRSTRLEN];
    atomic_bool trusted;
    _Atomic(const char *) verdict; /* why the listener closed the stream, if it did */
    bool over_tls, dismissed, ended;
    /* Under the listener's lock: it waits for its handshake, which starts in this round. */
    bool is_queued;
    uint64_t round;

    PeerStage stage;
    /* Of the stage, by clock_microseconds(). The listener watches it, since nng's own time-out
     * never fires on a TLS stream that was lost between two operations. */
    _Atomic uint64_t deadline;
    uint8_t head[FRAME_HEAD_SIZE];
    uint8_t *bytes; /* the request or the answer */
    size_t size, done;
    uint64_t window_ends;
    unsigned small_calls; /* within the window */
};

Call *peer_new(Listener *listener, Load *load, nng_stream *stream);
void peer_start(Call *peer);
/* Not from one of nng's threads. */
void peer_free(Call *peer);

/* listener.c: takes over a peer whose request is whole, or that has `ended`. */
void listener_hand_over(Listener *listener, Call *peer);
/* It says only so much in a minute. */
void listener_complain(Listener *listener, const char *verb, const Call *peer, const char *reason);
