/* A read of the next reply is under way even while nothing is asked, so that the client hears when
 * the master closes the connection. nng's TLS cannot cancel an operation reliably, so the way to
 * give one up is to close the stream. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <time.h>

#include "common/clock.h"
#include "common/containers.h"
#include "proto/messages.h"
#include "proto/transport/framing.h"
#include "proto/transport/transport.h"

enum {
    SILENCE_MICROSECONDS = 30 * 1000 * 1000,
    DIAL_MILLISECONDS = 5 * 1000,
    POLL_NANOSECONDS = 100 * 1000 * 1000,
};

typedef struct {
    nng_aio *aio;
    sem_t ended;
} Operation;

struct TransportClient {
    char *address;
    nng_tls_config *tls; /* NULL for a local socket */
    KeepsWaiting *keeps_waiting;
    void *context;
    Endpoint endpoint;
    nng_stream_dialer *dialer;
    nng_stream *stream;
    Operation writing, reading;
    bool awaits_head;
    uint8_t head[FRAME_HEAD_SIZE]; /* of the next reply */
    uint64_t called_at;
    size_t next_address; /* of the host's, to dial; it moves on when one fails */
};

static void operation_ended(void *argument)
{
    sem_post(&((Operation *)argument)->ended);
}

static bool operation_init(Operation *operation)
{
    sem_init(&operation->ended, 0, 0);
    return nng_aio_alloc(&operation->aio, operation_ended, operation) == 0;
}

static bool prepare(TransportClient *client, const char *certificate, Error *error)
{
    if (!endpoint_check(client->address, error))
        return false;
    if (!operation_init(&client->writing) || !operation_init(&client->reading))
        return fail(error, "cannot start nng");
    if (endpoint_is_local(client->address))
        return true;
    client->tls = tls_config_new(certificate, NULL, error);
    return client->tls;
}

TransportClient *transport_client_new(const char *address, const char *certificate,
                                      KeepsWaiting *keeps_waiting, void *context, Error *error)
{
    TransportClient *client = allocate(sizeof *client);
    *client = (TransportClient){string_copy(address), NULL, keeps_waiting, context, {.folder = -1}};
    if (prepare(client, certificate, error))
        return client;
    transport_client_free(client);
    return NULL;
}

static bool is_lost(const TransportClient *client)
{
    return client->stream && stream_is_lost(client->stream);
}

bool transport_client_is_open(TransportClient *client)
{
    /* A master says nothing unasked, so if the read has ended, the connection has. */
    if (client->awaits_head && sem_trywait(&client->reading.ended) == 0) {
        client->awaits_head = false;
        transport_client_hang_up(client);
    }
    if (is_lost(client))
        transport_client_hang_up(client);
    return client->stream;
}

static void drop_connection(TransportClient *client)
{
    if (client->stream) {
        nng_stream_close(client->stream);
        if (client->awaits_head)
            TEMP_FAILURE_RETRY(sem_wait(&client->reading.ended));
        nng_aio_wait(client->reading.aio);
        nng_stream_free(client->stream);
    }
    if (client->dialer)
        nng_stream_dialer_free(client->dialer);
    client->stream = NULL;
    client->dialer = NULL;
    client->awaits_head = false;
}

void transport_client_hang_up(TransportClient *client)
{
    drop_connection(client);
    endpoint_close(&client->endpoint);
}

static bool poll_end(sem_t *ended)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += POLL_NANOSECONDS;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    return sem_clockwait(ended, CLOCK_MONOTONIC, &until) == 0;
}

static bool may_wait(const TransportClient *client)
{
    return client->keeps_waiting(client->context, clock_microseconds() - client->called_at);
}

/* Returns 0, or why the client gave up. */
static int await_end(const TransportClient *client, sem_t *ended)
{
    uint64_t silence_ends = clock_microseconds() + SILENCE_MICROSECONDS;
    while (!poll_end(ended)) {
        if (is_lost(client))
            return NNG_ECONNSHUT;
        if (clock_microseconds() >= silence_ends || !may_wait(client))
            return NNG_ETIMEDOUT;
    }
    return 0;
}

static int await_operation(TransportClient *client, Operation *operation)
{
    int failure = await_end(client, &operation->ended);
    if (failure) {
        do {
            if (client->stream)
                nng_stream_close(client->stream);
            else
                nng_aio_cancel(operation->aio);
        } while (!poll_end(&operation->ended));
    }
    nng_aio_wait(operation->aio);
    int result = nng_aio_result(operation->aio);
    return failure == NNG_ETIMEDOUT && result != 0 ? failure : result;
}

static void begin(TransportClient *client, Operation *operation, void *bytes, size_t size)
{
    nng_aio_set_iov(operation->aio, 1, &(nng_iov){bytes, size});
    nng_aio_set_timeout(operation->aio, NNG_DURATION_INFINITE);
    (operation == &client->writing ? nng_stream_send : nng_stream_recv)(client->stream,
                                                                        operation->aio);
}

/* Waits until all the bytes of what begin() began are through. */
static int complete(TransportClient *client, Operation *operation, void *bytes, size_t size)
{
    for (size_t done = 0;; begin(client, operation, (char *)bytes + done, size - done)) {
        int result = await_operation(client, operation);
        if (result != 0 || nng_aio_count(operation->aio) == 0)
            return result ? result : NNG_ECONNSHUT;
        done += nng_aio_count(operation->aio);
        if (done == size)
            return 0;
    }
}

static void expect_reply(TransportClient *client)
{
    begin(client, &client->reading, client->head, sizeof client->head);
    client->awaits_head = true;
}

static int dial(TransportClient *client, const char *url)
{
    int result = nng_stream_dialer_alloc(&client->dialer, url);
    if (result == 0 && client->tls)
        result = nng_stream_dialer_set_ptr(client->dialer, NNG_OPT_TLS_CONFIG, client->tls);
    if (result == 0 && client->tls)
        result = nng_stream_dialer_set_bool(client->dialer, NNG_OPT_TCP_NODELAY, true);
    if (result != 0)
        return result;
    nng_aio_set_timeout(client->writing.aio, DIAL_MILLISECONDS);
    nng_stream_dialer_dial(client->dialer, client->writing.aio);
    result = await_operation(client, &client->writing);
    if (result == 0)
        client->stream = nng_aio_get_output(client->writing.aio, 0);
    return result;
}

static int receive(TransportClient *client, Buffer *reply)
{
    int result = complete(client, &client->reading, client->head, sizeof client->head);
    size_t size = frame_read_head(client->head);
    client->awaits_head = false;
    if (result != 0 || size == 0 || size > MESSAGE_SIZE_MAX)
        return result ? result : NNG_EMSGSIZE;
    buffer_clear(reply);
    buffer_reserve(reply, size);
    reply->size = size;
    reply->data[size] = '\0';
    begin(client, &client->reading, reply->data, size);
    result = complete(client, &client->reading, reply->data, size);
    if (result == 0)
        expect_reply(client);
    return result;
}

static int exchange(TransportClient *client, const Buffer *request, Buffer *reply)
{
    uint8_t head[FRAME_HEAD_SIZE];
    frame_write_head(head, request->size);
    buffer_clear(reply);
    buffer_add(reply, head, sizeof head);
    buffer_add(reply, request->data, request->size);
    /* The write starts the handshake, so that it is under way to be told why that failed. */
    begin(client, &client->writing, reply->data, reply->size);
    if (!client->awaits_head)
        expect_reply(client);
    int result = complete(client, &client->writing, reply->data, reply->size);
    return result ? result : receive(client, reply);
}

static const char *explain(int result)
{
    switch (result) {
    case NNG_ECONNREFUSED:
    case NNG_ENOENT:
        return "nothing listens there";
    case NNG_ETIMEDOUT:
        return "it does not answer";
    case NNG_ECLOSED:
    case NNG_ECONNSHUT:
    case NNG_ECONNRESET:
        return "the connection was closed";
    case NNG_EADDRINVAL:
        return "this machine cannot use that address";
    case NNG_ECRYPTO:
        return "the TLS connection failed";
    case NNG_EPEERAUTH:
        return "its certificate is not the one in the join file; use its current join.conf";
    default:
        return nng_strerror(result);
    }
}

static TransportOutcome outcome_of(int result, Error *error)
{
    if (result == 0)
        return TRANSPORT_ANSWERED;
    fail(error, "%s", explain(result));
    return result == NNG_EPEERAUTH ? TRANSPORT_IMPOSTOR : TRANSPORT_BROKEN;
}

static int say_hello(TransportClient *client, const char *url, const Buffer *hello, Buffer *reply)
{
    int result = dial(client, url);
    result = result ? result : exchange(client, hello, reply);
    if (result != 0)
        drop_connection(client);
    /* nng has no better word for a certificate that does not verify. */
    return result == NNG_ECRYPTO ? NNG_EPEERAUTH : result;
}

/* Of several failures, the user is told of the one that came nearest to a master. */
static int failure_rank(int failure)
{
    return failure == NNG_EPEERAUTH ? 2 : failure != NNG_EUNREACHABLE;
}

static int say_hello_to_any(TransportClient *client, const Address *addresses, const Buffer *hello,
                            Buffer *reply)
{
    int failure = NNG_EUNREACHABLE;
    size_t count = arrlenu(addresses);
    for (size_t tried = 0; tried == 0 || (tried < count && may_wait(client)); tried++) {
        AUTO_FREE char *url = tcp_url(&addresses[client->next_address % count]);
        int result = say_hello(client, url, hello, reply);
        if (result == 0)
            return 0;
        failure = failure_rank(result) > failure_rank(failure) ? result : failure;
        client->next_address++;
    }
    return failure;
}

/* A host is resolved in a thread of its own, since the resolver can stall and cannot be
 * interrupted. Whichever of the two threads is done last frees the look-up. */
typedef struct {
    sem_t ended;
    atomic_int owners;
    Address name, *found;
    Error error;
} Lookup;

static void release_lookup(Lookup *lookup)
{
    if (atomic_fetch_sub(&lookup->owners, 1) > 1)
        return;
    arrfree(lookup->found);
    free(lookup);
}

static void *resolve(void *argument)
{
    Lookup *lookup = argument;
    lookup->found = address_resolve(&lookup->name, &lookup->error);
    sem_post(&lookup->ended);
    release_lookup(lookup);
    return NULL;
}

static Address *look_up(TransportClient *client, Error *error)
{
    pthread_t thread;
    Lookup *lookup = allocate(sizeof *lookup);
    *lookup = (Lookup){.owners = 2, .name = client->endpoint.tcp};
    sem_init(&lookup->ended, 0, 0);
    int result = pthread_create(&thread, NULL, resolve, lookup);
    if (result != 0) {
        fail(error, "cannot start a thread: %s", strerror(result));
        free(lookup);
        return NULL;
    }
    pthread_detach(thread);
    Address *addresses = NULL;
    if (await_end(client, &lookup->ended) != 0) {
        fail(error, "the name server does not answer");
    } else {
        addresses = lookup->found;
        lookup->found = NULL;
        if (!addresses)
            *error = lookup->error;
    }
    release_lookup(lookup);
    return addresses;
}

static TransportOutcome open_with(TransportClient *client, const Buffer *hello, Buffer *reply,
                                  Error *error)
{
    if (!endpoint_open(&client->endpoint, client->address, error))
        return TRANSPORT_BROKEN;
    if (client->endpoint.local_url)
        return outcome_of(say_hello(client, client->endpoint.local_url, hello, reply), error);
    AUTO_ARRAY Address *addresses = look_up(client, error);
    if (!addresses)
        return TRANSPORT_BROKEN;
    return outcome_of(say_hello_to_any(client, addresses, hello, reply), error);
}

TransportOutcome transport_client_call(TransportClient *client, const Buffer *request,
                                       Buffer *reply, Error *error)
{
    client->called_at = clock_microseconds();
    TransportOutcome outcome = client->stream ? outcome_of(exchange(client, request, reply), error)
                                              : open_with(client, request, reply, error);
    if (outcome == TRANSPORT_ANSWERED)
        return outcome;
    transport_client_hang_up(client);
    fail_within(error, "cannot %s the master at %s",
                outcome == TRANSPORT_IMPOSTOR ? "trust" : "reach", client->address);
    return outcome;
}

void transport_client_free(TransportClient *client)
{
    if (!client)
        return;
    transport_client_hang_up(client);
    nng_aio_free(client->writing.aio);
    nng_aio_free(client->reading.aio);
    if (client->tls)
        nng_tls_config_free(client->tls);
    free(client->address);
    free(client);
}
