/* A read of the next reply is under way even while nothing is asked, so that the client hears when
 * the master closes the connection. nng's TLS cannot cancel an operation reliably, so the way to
 * give one up is to close the stream. */
#include <errno.h>
#include <semaphore.h>
#include <time.h>

#include "common/clock.h"
#include "common/containers.h"
#include "proto/messages.h"
#include "proto/transport/framing.h"
#include "proto/transport/resolver.h"
#include "proto/transport/transport.h"

enum {
    SILENCE_MICROSECONDS = 30 * 1000 * 1000,
    DIAL_MILLISECONDS = 5 * 1000,
    GLANCE_NANOSECONDS = 100 * 1000 * 1000,
};

typedef struct {
    nng_aio *aio;
    sem_t ended;
} Operation;

struct Link {
    char *address;
    nng_tls_config *tls; /* NULL for a local socket */
    LinkPatience *keeps_waiting;
    void *context;
    Endpoint endpoint;
    nng_stream_dialer *dialer;
    nng_stream *stream;
    Operation writing, reading;
    bool awaits_head;
    uint8_t head[FRAME_HEAD_SIZE]; /* of the next answer */
    uint64_t called_at;
    size_t turn; /* picks the host's address to dial, and moves on when one fails */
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

static bool prepare(Link *link, const char *certificate, Error *error)
{
    if (!endpoint_check(link->address, error))
        return false;
    if (!operation_init(&link->writing) || !operation_init(&link->reading))
        return fail(error, "cannot start nng");
    if (endpoint_is_local(link->address))
        return true;
    link->tls = tls_settings(certificate, NULL, error);
    return link->tls;
}

Link *link_new(const char *address, const char *certificate, LinkPatience *keeps_waiting,
               void *context, Error *error)
{
    Link *link = allocate(sizeof *link);
    *link = (Link){string_copy(address), NULL, keeps_waiting, context, {.folder = -1}};
    if (prepare(link, certificate, error))
        return link;
    link_free(link);
    return NULL;
}

static bool is_lost(const Link *link)
{
    return link->stream && stream_is_lost(link->stream);
}

bool link_is_open(Link *link)
{
    /* A master says nothing unasked, so if the read has ended, the connection has. */
    if (link->awaits_head && sem_trywait(&link->reading.ended) == 0) {
        link->awaits_head = false;
        link_hang_up(link);
    }
    if (is_lost(link))
        link_hang_up(link);
    return link->stream;
}

static void drop_connection(Link *link)
{
    if (link->stream) {
        nng_stream_close(link->stream);
        if (link->awaits_head)
            TEMP_FAILURE_RETRY(sem_wait(&link->reading.ended));
        nng_aio_wait(link->reading.aio);
        nng_stream_free(link->stream);
    }
    if (link->dialer)
        nng_stream_dialer_free(link->dialer);
    link->stream = NULL;
    link->dialer = NULL;
    link->awaits_head = false;
}

void link_hang_up(Link *link)
{
    drop_connection(link);
    endpoint_close(&link->endpoint);
}

static bool ends_soon(sem_t *ended)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += GLANCE_NANOSECONDS;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    return sem_clockwait(ended, CLOCK_MONOTONIC, &until) == 0;
}

static bool is_patient(const Link *link)
{
    return link->keeps_waiting(link->context, clock_microseconds() - link->called_at);
}

/* Returns 0, or why the client gave up. */
static int await_end(const Link *link, sem_t *ended)
{
    uint64_t silence_ends = clock_microseconds() + SILENCE_MICROSECONDS;
    while (!ends_soon(ended)) {
        if (is_lost(link))
            return NNG_ECONNSHUT;
        if (clock_microseconds() >= silence_ends || !is_patient(link))
            return NNG_ETIMEDOUT;
    }
    return 0;
}

static int await_operation(Link *link, Operation *operation)
{
    int failure = await_end(link, &operation->ended);
    if (failure) {
        do {
            if (link->stream)
                nng_stream_close(link->stream);
            else
                nng_aio_cancel(operation->aio);
        } while (!ends_soon(&operation->ended));
    }
    nng_aio_wait(operation->aio);
    int result = nng_aio_result(operation->aio);
    return failure == NNG_ETIMEDOUT && result != 0 ? failure : result;
}

static void begin(Link *link, Operation *operation, void *bytes, size_t size)
{
    nng_aio_set_iov(operation->aio, 1, &(nng_iov){bytes, size});
    nng_aio_set_timeout(operation->aio, NNG_DURATION_INFINITE);
    (operation == &link->writing ? nng_stream_send : nng_stream_recv)(link->stream, operation->aio);
}

/* Sees through what begin() began. */
static int complete(Link *link, Operation *operation, void *bytes, size_t size)
{
    for (size_t done = 0;; begin(link, operation, (char *)bytes + done, size - done)) {
        int result = await_operation(link, operation);
        if (result != 0 || nng_aio_count(operation->aio) == 0)
            return result ? result : NNG_ECONNSHUT;
        done += nng_aio_count(operation->aio);
        if (done == size)
            return 0;
    }
}

static void expect_answer(Link *link)
{
    begin(link, &link->reading, link->head, sizeof link->head);
    link->awaits_head = true;
}

static int dial(Link *link, const char *url)
{
    int result = nng_stream_dialer_alloc(&link->dialer, url);
    if (result == 0 && link->tls)
        result = nng_stream_dialer_set_ptr(link->dialer, NNG_OPT_TLS_CONFIG, link->tls);
    if (result == 0 && link->tls)
        result = nng_stream_dialer_set_bool(link->dialer, NNG_OPT_TCP_NODELAY, true);
    if (result != 0)
        return result;
    nng_aio_set_timeout(link->writing.aio, DIAL_MILLISECONDS);
    nng_stream_dialer_dial(link->dialer, link->writing.aio);
    result = await_operation(link, &link->writing);
    if (result == 0)
        link->stream = nng_aio_get_output(link->writing.aio, 0);
    return result;
}

static int receive(Link *link, Buffer *answer)
{
    int result = complete(link, &link->reading, link->head, sizeof link->head);
    size_t size = frame_read_head(link->head);
    link->awaits_head = false;
    if (result != 0 || size == 0 || size > MESSAGE_SIZE_MAX)
        return result ? result : NNG_EMSGSIZE;
    buffer_clear(answer);
    buffer_reserve(answer, size);
    answer->size = size;
    answer->data[size] = '\0';
    begin(link, &link->reading, answer->data, size);
    result = complete(link, &link->reading, answer->data, size);
    if (result == 0)
        expect_answer(link);
    return result;
}

static int exchange(Link *link, const Buffer *request, Buffer *answer)
{
    uint8_t head[FRAME_HEAD_SIZE];
    frame_write_head(head, request->size);
    buffer_clear(answer);
    buffer_add(answer, head, sizeof head);
    buffer_add(answer, request->data, request->size);
    /* The write starts the handshake, so that it is under way to be told why that failed. */
    begin(link, &link->writing, answer->data, answer->size);
    if (!link->awaits_head)
        expect_answer(link);
    int result = complete(link, &link->writing, answer->data, answer->size);
    return result ? result : receive(link, answer);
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

static LinkOutcome outcome_of(int result, Error *error)
{
    if (result == 0)
        return LINK_ANSWERED;
    fail(error, "%s", explain(result));
    return result == NNG_EPEERAUTH ? LINK_IMPOSTOR : LINK_BROKEN;
}

static int greet(Link *link, const char *url, const Buffer *greeting, Buffer *answer)
{
    int result = dial(link, url);
    result = result ? result : exchange(link, greeting, answer);
    if (result != 0)
        drop_connection(link);
    /* nng has no better word for a certificate that does not verify. */
    return result == NNG_ECRYPTO ? NNG_EPEERAUTH : result;
}

/* Of several failures, the user is told of the one that came nearest to a master. */
static int nearness(int failure)
{
    return failure == NNG_EPEERAUTH ? 2 : failure != NNG_EUNREACHABLE;
}

static int greet_any(Link *link, const Address *addresses, const Buffer *greeting, Buffer *answer)
{
    int failure = NNG_EUNREACHABLE;
    size_t count = arrlenu(addresses);
    for (size_t tried = 0; tried == 0 || (tried < count && is_patient(link)); tried++) {
        char *url = tcp_url(&addresses[link->turn % count]);
        int result = greet(link, url, greeting, answer);
        free(url);
        if (result == 0)
            return 0;
        failure = nearness(result) > nearness(failure) ? result : failure;
        link->turn++;
    }
    return failure;
}

static Address *look_up(Link *link, Error *error)
{
    Lookup *lookup = lookup_start(&link->endpoint.tcp, error);
    if (!lookup)
        return NULL;
    Address *addresses = NULL;
    if (await_end(link, &lookup->ended) == 0)
        addresses = lookup_take(lookup, error);
    else
        fail(error, "the name server does not answer");
    lookup_release(lookup);
    return addresses;
}

static LinkOutcome open_with(Link *link, const Buffer *greeting, Buffer *answer, Error *error)
{
    if (!endpoint_open(&link->endpoint, link->address, error))
        return LINK_BROKEN;
    if (link->endpoint.local_url)
        return outcome_of(greet(link, link->endpoint.local_url, greeting, answer), error);
    Address *addresses = look_up(link, error);
    if (!addresses)
        return LINK_BROKEN;
    int result = greet_any(link, addresses, greeting, answer);
    arrfree(addresses);
    return outcome_of(result, error);
}

LinkOutcome link_call(Link *link, const Buffer *request, Buffer *answer, Error *error)
{
    link->called_at = clock_microseconds();
    LinkOutcome outcome = link->stream ? outcome_of(exchange(link, request, answer), error)
                                       : open_with(link, request, answer, error);
    if (outcome == LINK_ANSWERED)
        return outcome;
    link_hang_up(link);
    fail_within(error, "cannot %s the master at %s", outcome == LINK_IMPOSTOR ? "trust" : "reach",
                link->address);
    return outcome;
}

void link_free(Link *link)
{
    if (!link)
        return;
    link_hang_up(link);
    nng_aio_free(link->writing.aio);
    nng_aio_free(link->reading.aio);
    if (link->tls)
        nng_tls_config_free(link->tls);
    free(link->address);
    free(link);
}
