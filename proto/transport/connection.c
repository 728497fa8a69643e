#include "proto/transport/connection.h"

#include <arpa/inet.h>

#include "common/clock.h"
#include "common/memory.h"
#include "proto/messages.h"

enum {
    HELLO_SIZE_MAX = 4096,
    HELLO_SECONDS = 20,
    IDLE_SECONDS = 180,
    MESSAGE_SECONDS = 120,
    /* Closing at once would throw away a reply that TLS has not yet written. */
    LINGER_SECONDS = 2,

    /* Beyond this many bytes of requests, large ones wait in the network. */
    REQUEST_BYTES_MAX = 64 * 1024 * 1024,
    SMALL_SIZE = 64 * 1024,
    THROTTLE_MILLISECONDS = 50,

    /* A worker sends requests without a pause only to move whole pages. */
    FLOOD_SECONDS = 2,
    FLOOD_REQUESTS = 600,
};

static void release_bytes(Connection *connection)
{
    if (connection->bytes)
        *(connection->stage == STAGE_REPLY ? &connection->memory->replies
                                           : &connection->memory->requests) -= connection->size;
    free(connection->bytes);
    connection->bytes = NULL;
}

static void end(Connection *connection, const char *reason)
{
    if (reason)
        server_warn(connection->server, "dropped", connection, reason);
    release_bytes(connection);
    connection->ended = true;
    server_hand_over(connection->server, connection);
}

static void proceed(Connection *connection)
{
    uint8_t *bytes = connection->bytes ? connection->bytes : connection->head;
    nng_aio_set_iov(connection->operation, 1,
                    &(nng_iov){bytes + connection->done, connection->size - connection->done});
    (connection->stage == STAGE_REPLY ? nng_stream_send : nng_stream_recv)(connection->stream,
                                                                           connection->operation);
}

static void begin(Connection *connection, ConnectionStage stage, size_t size, uint64_t seconds)
{
    connection->stage = stage;
    connection->size = size;
    connection->done = 0;
    connection->deadline = clock_microseconds() + seconds * ONE_SECOND;
    proceed(connection);
}

static void take_head(Connection *connection)
{
    size_t size = frame_read_head(connection->head);
    if (size == 0 || size > (connection->is_authenticated ? MESSAGE_SIZE_MAX : HELLO_SIZE_MAX)) {
        end(connection, "its message is too large, or not one of Specular's");
    } else if (size > SMALL_SIZE && connection->memory->requests > REQUEST_BYTES_MAX) {
        connection->stage = STAGE_THROTTLED;
        connection->deadline = UINT64_MAX;
        nng_sleep_aio(THROTTLE_MILLISECONDS, connection->operation);
    } else {
        connection->memory->requests += size;
        connection->bytes = allocate(size);
        begin(connection, STAGE_BODY, size,
              connection->is_authenticated ? MESSAGE_SECONDS : HELLO_SECONDS);
    }
}

static void finish_stage(Connection *connection)
{
    if (connection->stage == STAGE_BODY) {
        connection->deadline = UINT64_MAX;
        server_hand_over(connection->server, connection);
    } else if (connection->stage == STAGE_REPLY) {
        release_bytes(connection);
        begin(connection, connection->is_refused ? STAGE_LINGER : STAGE_HEAD, FRAME_HEAD_SIZE,
              connection->is_refused ? LINGER_SECONDS : IDLE_SECONDS);
    } else if (connection->stage == STAGE_LINGER) {
        end(connection, NULL);
    } else {
        take_head(connection);
    }
}

/* NULL if it merely went away. */
static const char *explain(const Connection *connection)
{
    if (connection->is_refused)
        return NULL;
    if (connection->close_reason)
        return connection->close_reason;
    if (connection->is_authenticated || !connection->over_tls)
        return NULL;
    return "the TLS handshake failed: it is no worker, or its join.conf has another certificate";
}

static void operation_ended(void *argument)
{
    Connection *connection = argument;
    int result = nng_aio_result(connection->operation);
    size_t count = connection->stage == STAGE_THROTTLED ? 0 : nng_aio_count(connection->operation);
    connection->done += count;
    if (result != 0 || (count == 0 && connection->stage != STAGE_THROTTLED))
        end(connection, explain(connection));
    else if (connection->done < connection->size)
        proceed(connection);
    else
        finish_stage(connection);
}

static void find_origin(Connection *connection)
{
    nng_sockaddr address = {0};
    nng_stream_get_addr(connection->stream, NNG_OPT_REMADDR, &address);
    connection->over_tls = address.s_family == NNG_AF_INET || address.s_family == NNG_AF_INET6;
    if (address.s_family == NNG_AF_INET)
        inet_ntop(AF_INET, &address.s_in.sa_addr, connection->origin, sizeof connection->origin);
    else if (address.s_family == NNG_AF_INET6)
        inet_ntop(AF_INET6, address.s_in6.sa_addr, connection->origin, sizeof connection->origin);
}

Connection *connection_new(Server *server, MemoryUse *memory, nng_stream *stream)
{
    Connection *connection = allocate(sizeof *connection);
    *connection =
        (Connection){server, memory, stream, .origin = "this machine", .deadline = UINT64_MAX};
    if (nng_aio_alloc(&connection->operation, operation_ended, connection) != 0)
        abort();
    nng_aio_set_timeout(connection->operation, NNG_DURATION_INFINITE);
    find_origin(connection);
    return connection;
}

void connection_start(Connection *connection)
{
    begin(connection, STAGE_HEAD, FRAME_HEAD_SIZE, HELLO_SECONDS);
}

void connection_free(Connection *connection)
{
    nng_stream_close(connection->stream);
    nng_aio_stop(connection->operation);
    nng_aio_free(connection->operation);
    nng_stream_free(connection->stream);
    release_bytes(connection);
    free(connection);
}

MsgpackReader connection_request(const Connection *connection)
{
    return (MsgpackReader){connection->bytes, connection->size};
}

static bool floods(Connection *connection, size_t reply_size)
{
    uint64_t now = clock_microseconds();
    if (now >= connection->window_ends) {
        connection->window_ends = now + (uint64_t)FLOOD_SECONDS * ONE_SECOND;
        connection->small_requests = 0;
    }
    connection->small_requests += connection->size + reply_size < SMALL_SIZE;
    return connection->small_requests > FLOOD_REQUESTS;
}

static void send_reply(Connection *connection, const Buffer *reply)
{
    size_t size = FRAME_HEAD_SIZE + reply->size;
    release_bytes(connection);
    connection->bytes = reallocate(NULL, size);
    frame_write_head(connection->bytes, reply->size);
    memcpy(connection->bytes + FRAME_HEAD_SIZE, buffer_string(reply), reply->size);
    connection->memory->replies += size;
    begin(connection, STAGE_REPLY, size, MESSAGE_SECONDS);
}

void connection_reply(Connection *connection, const Buffer *reply)
{
    connection->is_authenticated = true;
    if (floods(connection, reply->size))
        end(connection, "it floods the master with requests");
    else
        send_reply(connection, reply);
}

void connection_refuse(Connection *connection, const Buffer *reply, const char *reason)
{
    if (reason)
        server_warn(connection->server, "refused", connection, reason);
    connection->is_refused = true;
    send_reply(connection, reply);
}
