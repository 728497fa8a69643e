#include "proto/transport/connection.h"

#include <arpa/inet.h>

#include "common/clock.h"
#include "common/memory.h"
#include "proto/messages.h"

enum {
    SECOND = 1000 * 1000,
    GREETING_SIZE_MAX = 4096,
    GREETING_SECONDS = 20,
    IDLE_SECONDS = 180,
    MESSAGE_SECONDS = 120,
    /* Closing at once would throw away an answer that TLS has not yet written. */
    FAREWELL_SECONDS = 2,

    /* Beyond this many bytes of requests, large ones wait in the network. */
    REQUEST_BYTES_MAX = 64 * 1024 * 1024,
    SMALL_SIZE = 64 * 1024,
    ROOM_MILLISECONDS = 50,

    /* A worker calls without a pause only to move whole pages. */
    FLOOD_SECONDS = 2,
    FLOOD_CALLS = 600,
};

static void release_bytes(Call *peer)
{
    if (peer->bytes)
        *(peer->stage == PEER_ANSWER ? &peer->load->answers : &peer->load->requests) -= peer->size;
    free(peer->bytes);
    peer->bytes = NULL;
}

static void end(Call *peer, const char *reason)
{
    if (reason)
        listener_complain(peer->listener, "dropped", peer, reason);
    release_bytes(peer);
    peer->ended = true;
    listener_hand_over(peer->listener, peer);
}

static void proceed(Call *peer)
{
    uint8_t *bytes = peer->bytes ? peer->bytes : peer->head;
    nng_aio_set_iov(peer->operation, 1, &(nng_iov){bytes + peer->done, peer->size - peer->done});
    (peer->stage == PEER_ANSWER ? nng_stream_send : nng_stream_recv)(peer->stream, peer->operation);
}

static void begin(Call *peer, PeerStage stage, size_t size, uint64_t seconds)
{
    peer->stage = stage;
    peer->size = size;
    peer->done = 0;
    peer->deadline = clock_microseconds() + seconds * SECOND;
    proceed(peer);
}

static void take_head(Call *peer)
{
    size_t size = frame_read_head(peer->head);
    if (size == 0 || size > (peer->trusted ? MESSAGE_SIZE_MAX : GREETING_SIZE_MAX)) {
        end(peer, "its message is too large, or not one of Specular's");
    } else if (size > SMALL_SIZE && peer->load->requests > REQUEST_BYTES_MAX) {
        peer->stage = PEER_ROOM;
        peer->deadline = UINT64_MAX;
        nng_sleep_aio(ROOM_MILLISECONDS, peer->operation);
    } else {
        peer->load->requests += size;
        peer->bytes = allocate(size);
        begin(peer, PEER_BODY, size, peer->trusted ? MESSAGE_SECONDS : GREETING_SECONDS);
    }
}

static void finish_stage(Call *peer)
{
    if (peer->stage == PEER_BODY) {
        peer->deadline = UINT64_MAX;
        listener_hand_over(peer->listener, peer);
    } else if (peer->stage == PEER_ANSWER) {
        release_bytes(peer);
        begin(peer, peer->dismissed ? PEER_FAREWELL : PEER_HEAD, FRAME_HEAD_SIZE,
              peer->dismissed ? FAREWELL_SECONDS : IDLE_SECONDS);
    } else if (peer->stage == PEER_FAREWELL) {
        end(peer, NULL);
    } else {
        take_head(peer);
    }
}

/* NULL if it merely went away. */
static const char *explain(const Call *peer)
{
    if (peer->dismissed)
        return NULL;
    if (peer->verdict)
        return peer->verdict;
    if (peer->trusted || !peer->over_tls)
        return NULL;
    return "the TLS handshake failed: it is no worker, or its join.conf has another certificate";
}

static void operation_ended(void *argument)
{
    Call *peer = argument;
    int result = nng_aio_result(peer->operation);
    size_t count = peer->stage == PEER_ROOM ? 0 : nng_aio_count(peer->operation);
    peer->done += count;
    if (result != 0 || (count == 0 && peer->stage != PEER_ROOM))
        end(peer, explain(peer));
    else if (peer->done < peer->size)
        proceed(peer);
    else
        finish_stage(peer);
}

static void find_origin(Call *peer)
{
    nng_sockaddr address = {0};
    nng_stream_get_addr(peer->stream, NNG_OPT_REMADDR, &address);
    peer->over_tls = address.s_family == NNG_AF_INET || address.s_family == NNG_AF_INET6;
    if (address.s_family == NNG_AF_INET)
        inet_ntop(AF_INET, &address.s_in.sa_addr, peer->origin, sizeof peer->origin);
    else if (address.s_family == NNG_AF_INET6)
        inet_ntop(AF_INET6, address.s_in6.sa_addr, peer->origin, sizeof peer->origin);
}

Call *peer_new(Listener *listener, Load *load, nng_stream *stream)
{
    Call *peer = allocate(sizeof *peer);
    *peer = (Call){listener, load, stream, .origin = "this machine", .deadline = UINT64_MAX};
    if (nng_aio_alloc(&peer->operation, operation_ended, peer) != 0)
        abort();
    nng_aio_set_timeout(peer->operation, NNG_DURATION_INFINITE);
    find_origin(peer);
    return peer;
}

void peer_start(Call *peer)
{
    begin(peer, PEER_HEAD, FRAME_HEAD_SIZE, GREETING_SECONDS);
}

void peer_free(Call *peer)
{
    nng_stream_close(peer->stream);
    nng_aio_stop(peer->operation);
    nng_aio_free(peer->operation);
    nng_stream_free(peer->stream);
    release_bytes(peer);
    free(peer);
}

MsgpackReader call_request(const Call *call)
{
    return (MsgpackReader){call->bytes, call->size};
}

static bool floods(Call *peer, size_t answer_size)
{
    uint64_t now = clock_microseconds();
    if (now >= peer->window_ends) {
        peer->window_ends = now + (uint64_t)FLOOD_SECONDS * SECOND;
        peer->small_calls = 0;
    }
    peer->small_calls += peer->size + answer_size < SMALL_SIZE;
    return peer->small_calls > FLOOD_CALLS;
}

static void send_answer(Call *peer, const Buffer *answer)
{
    size_t size = FRAME_HEAD_SIZE + answer->size;
    release_bytes(peer);
    peer->bytes = reallocate(NULL, size);
    frame_write_head(peer->bytes, answer->size);
    memcpy(peer->bytes + FRAME_HEAD_SIZE, buffer_string(answer), answer->size);
    peer->load->answers += size;
    begin(peer, PEER_ANSWER, size, MESSAGE_SECONDS);
}

void call_answer(Call *call, const Buffer *answer)
{
    call->trusted = true;
    if (floods(call, answer->size))
        end(call, "it floods the master with requests");
    else
        send_answer(call, answer);
}

void call_dismiss(Call *call, const Buffer *answer, const char *reason)
{
    listener_complain(call->listener, "refused", call, reason);
    call->dismissed = true;
    send_answer(call, answer);
}
