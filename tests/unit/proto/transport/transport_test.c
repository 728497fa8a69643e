/* Both ends of the transport in one process, over TLS on the loopback. */
#include <criterion/criterion.h>
#include <netinet/in.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/log.h"
#include "proto/transport/transport.h"

enum { TLS_RECORD_SIZE = 16 * 1024, LARGE_SIZE = 64 * TLS_RECORD_SIZE, DESCRIPTORS_MAX = 256 };

static Server *server;
static TransportClient *client;
static uint16_t port;
static sem_t has_work;
static atomic_int warnings;
static Buffer request, reply;
static Error error;

static void wake(void *context)
{
    sem_post(context);
}

static bool always_waits(void *context, uint64_t waited)
{
    (void)context, (void)waited;
    return true;
}

static void count_warning(LogLevel level, const char *line)
{
    (void)line;
    warnings += level == LOG_WARNING;
}

static void set_size(Buffer *message, size_t size)
{
    buffer_clear(message);
    while (message->size < size)
        buffer_add_byte(message, (char)(message->size % 251));
}

/* NULL if the server was woken only to free a connection. */
static Connection *take_request(void)
{
    sem_wait(&has_work);
    Connection **connections = server_take(server);
    Connection *connection = connections ? connections[0] : NULL;
    arrfree(connections);
    return connection;
}

static void *call_server(void *outcome)
{
    *(TransportOutcome *)outcome = transport_client_call(client, &request, &reply, &error);
    return NULL;
}

static void echo(size_t size)
{
    pthread_t thread;
    TransportOutcome outcome;
    set_size(&request, size);
    pthread_create(&thread, NULL, call_server, &outcome);
    Connection *connection = take_request();
    cr_assert(connection);
    MsgpackReader received = connection_request(connection);
    cr_assert(received.left == size && memcmp(received.next, request.data, size) == 0);
    connection_reply(connection, &request);
    pthread_join(thread, NULL);
    cr_assert_eq(outcome, TRANSPORT_ANSWERED, "%s", error.message);
    cr_assert(reply.size == size && memcmp(reply.data, request.data, size) == 0);
}

static void connect_both(void)
{
    char folder[] = "/tmp/transport-test-XXXXXX";
    cr_assert(mkdtemp(folder));
    Certificate certificate;
    char *path = string_format("%s/certificate", folder);
    cr_assert(certificate_obtain(&certificate, path, &error) && folder_remove(folder, &error));
    log_set_sink(count_warning);
    sem_init(&has_work, 0, 0);
    server = server_open("tls+tcp://127.0.0.1:0", &certificate, wake, &has_work, &error);
    cr_assert(server, "%s", error.message);
    port = server_port(server);
    char *address = string_format("tls+tcp://127.0.0.1:%u", port);
    client = transport_client_new(address, certificate.certificate, always_waits, NULL, &error);
    free(address);
    free(path);
    certificate_free(&certificate);
    echo(1);
}

static void close_both(void)
{
    transport_client_free(client);
    server_close(server);
    buffer_free(&request);
    buffer_free(&reply);
}

TestSuite(transport, .init = connect_both, .fini = close_both);

/* The socket of one end, while it is connected, or -1. */
static int find_socket(bool of_client)
{
    for (int descriptor = 0; descriptor < DESCRIPTORS_MAX; descriptor++) {
        struct sockaddr_in other = {0};
        if (getpeername(descriptor, (struct sockaddr *)&other, &(socklen_t){sizeof other}) == 0 &&
            other.sin_family == AF_INET && (ntohs(other.sin_port) == port) == of_client)
            return descriptor;
    }
    return -1;
}

/* Ends one side as a kill does, with no word from TLS. The other side's socket is closed only once
 * nng has seen that, so whatever the test does next begins after the loss. */
static void kill_end(bool of_client)
{
    cr_assert_eq(shutdown(find_socket(of_client), SHUT_RDWR), 0);
    while (find_socket(!of_client) >= 0)
        usleep(1000);
}

Test(transport, messages_around_the_size_of_a_tls_record_arrive_whole)
{
    for (size_t size = TLS_RECORD_SIZE - 40; size <= TLS_RECORD_SIZE + 4; size++)
        echo(size);
    echo(LARGE_SIZE);
}

Test(transport, a_request_that_begins_after_the_connection_is_lost_does_not_wait_for_a_time_out)
{
    kill_end(false);
    set_size(&request, LARGE_SIZE);
    cr_assert_eq(transport_client_call(client, &request, &reply, &error), TRANSPORT_BROKEN);
    cr_assert(strstr(error.message, "the connection was closed"), "%s", error.message);
}

/* A time-out would end it too, but with a warning. */
static void reply_after_loss(size_t size)
{
    pthread_t thread;
    TransportOutcome outcome;
    pthread_create(&thread, NULL, call_server, &outcome);
    Connection *connection = take_request();
    kill_end(true);
    pthread_join(thread, NULL);
    cr_assert_eq(outcome, TRANSPORT_BROKEN);

    set_size(&reply, size);
    connection_reply(connection, &reply);
    cr_assert_null(take_request());
    cr_assert_eq(server_unsent(server), 0);
    cr_assert_eq(warnings, 0);
}

Test(transport, a_reply_that_begins_after_the_connection_is_lost_does_not_wait_for_a_time_out)
{
    reply_after_loss(LARGE_SIZE);
}

Test(transport, nor_does_the_read_that_follows_a_reply_which_was_only_buffered)
{
    reply_after_loss(1);
}
