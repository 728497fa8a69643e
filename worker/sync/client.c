#include "worker/sync/client.h"

#include <sys/utsname.h>

#include "common/clock.h"
#include "common/memory.h"
#include "proto/transport/join.h"
#include "proto/transport/transport.h"

enum { SILENCE_MICROSECONDS = 2 * 1000 * 1000 };

struct Client {
    ClientOptions options;
    Join join;
    TransportClient *transport;
    struct utsname node;
    Message hello_reply;
};

static bool keeps_waiting(void *context, uint64_t waited)
{
    const ClientOptions *options = context;
    if (waited >= SILENCE_MICROSECONDS && options->on_silence)
        options->on_silence(options->context);
    return clock_microseconds() < *options->give_up_at;
}

/* Succeeds only if the file has something new, such as another address or token. */
static bool follow_join_file(Client *client, Error *error)
{
    Join join;
    if (!join_read(&join, client->options.join_file, error))
        return false;
    bool is_news = !client->transport || !join_equals(&join, &client->join);
    TransportClient *transport = is_news
                                     ? transport_client_new(join.address, join.certificate,
                                                            keeps_waiting, &client->options, error)
                                     : NULL;
    if (!transport) {
        join_free(&join);
        return is_news && fail_within(error, "%s", client->options.join_file);
    }
    transport_client_free(client->transport);
    join_free(&client->join);
    client->transport = transport;
    client->join = join;
    return true;
}

Client *client_new(const ClientOptions *options, Error *error)
{
    Client *client = allocate(sizeof *client);
    client->options = *options;
    uname(&client->node);
    if (follow_join_file(client, error))
        return client;
    client_free(client);
    return NULL;
}

void client_free(Client *client)
{
    if (!client)
        return;
    transport_client_free(client->transport);
    join_free(&client->join);
    message_free(&client->hello_reply);
    free(client);
}

bool client_is_local(const Client *client)
{
    return join_is_local(&client->join);
}

bool client_is_connected(Client *client)
{
    return transport_client_is_open(client->transport);
}

Batch client_batch(const Client *client)
{
    return (Batch){.worker_name = (char *)client->node.nodename, .jobs = client->options.jobs};
}

static SyncOutcome read_reply(const Buffer *bytes, MessageKind expected, Message *reply,
                              Error *error)
{
    if (!message_unpack(reply, READER_OF(bytes), "", error)) {
        fail_within(error, "cannot read the master's reply");
        return SYNC_REFUSED;
    }
    if (reply->kind == expected)
        return SYNC_DONE;
    bool is_error = reply->kind == MESSAGE_ERROR;
    if (is_error && reply->error_reply.has_moved) {
        fail(error, "%s", reply->error_reply.reason);
        message_free(reply);
        return SYNC_CHANGED;
    }
    SyncOutcome outcome = is_error && !reply->error_reply.lasting ? SYNC_RETRY : SYNC_REFUSED;
    fail(error, "the master refuses: %s", is_error ? reply->error_reply.reason : "no reason given");
    message_free(reply);
    return outcome;
}

SyncOutcome client_call(Client *client, const Message *request, MessageKind expected,
                        Message *reply, Error *error)
{
    if (request->kind != MESSAGE_HELLO && !client_is_connected(client)) {
        fail(error, "the connection to the master was closed");
        return SYNC_RETRY;
    }
    AUTO_BUFFER Buffer sent = {0}, received = {0};
    SyncOutcome outcome = SYNC_REFUSED;
    if (message_pack(request, client->join.token, &sent, error)) {
        TransportOutcome result = transport_client_call(client->transport, &sent, &received, error);
        /* Once the master has been met, a stranger at its address may well go away again. */
        if (result == TRANSPORT_ANSWERED)
            outcome = read_reply(&received, expected, reply, error);
        else if (result == TRANSPORT_BROKEN || client->hello_reply.kind == MESSAGE_HELLO_REPLY)
            outcome = SYNC_RETRY;
    }
    if (outcome >= SYNC_CHANGED)
        transport_client_hang_up(client->transport);
    Error ignored;
    return outcome != SYNC_DONE && follow_join_file(client, &ignored) ? SYNC_RETRY : outcome;
}

SyncOutcome client_connect(Client *client, Error *error)
{
    if (client_is_connected(client))
        return SYNC_DONE;
    Message hello = {MESSAGE_HELLO, .hello = {client->node.nodename, client->node.machine}};
    Message hello_reply;
    SyncOutcome outcome = client_call(client, &hello, MESSAGE_HELLO_REPLY, &hello_reply, error);
    if (outcome == SYNC_DONE) {
        message_free(&client->hello_reply);
        client->hello_reply = hello_reply;
    } else {
        transport_client_hang_up(client->transport);
    }
    return outcome;
}

const HelloReply *client_hello_reply(const Client *client)
{
    return &client->hello_reply.hello_reply;
}
