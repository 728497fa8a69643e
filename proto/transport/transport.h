/* Requests and replies over nng's streams, at "ipc:///PATH" (of any length) or
 * "tls+tcp://HOST:PORT". Each is its size, in four bytes with the highest first, and its bytes.
 *
 * nng's REQ and REP would hide what a public port has to control: why a handshake failed, how much
 * an unauthenticated client may send, and for how long a client may be silent. */
#pragma once

#include "common/buffer.h"
#include "common/error.h"
#include "proto/msgpack_reader.h"
#include "proto/transport/certificate.h"

/* The server, which is the master's end. It holds many requests at once, so that one commit can
 * serve them all. Until it has had a reply, a connection is unauthenticated and may send only a
 * hello. */
typedef struct Server Server;
typedef struct Connection Connection;

/* `wake` is called from another thread whenever server_take() has work. Only TCP needs the
 * certificate. */
Server *server_open(const char *address, const Certificate *certificate, void (*wake)(void *),
                    void *context, Error *error);
/* The TCP port, which the system chose if the address had 0. */
uint16_t server_port(const Server *server);
/* Connections whose requests wait, as a growable array for the caller to free. Each must get a
 * reply. */
Connection **server_take(Server *server);
/* The bytes of the replies that are still on their way. */
size_t server_unsent(const Server *server);
void server_close(Server *server);

/* It lives until the request has its reply. */
MsgpackReader connection_request(const Connection *connection);
void connection_reply(Connection *connection, const Buffer *reply);
/* Replies, logs the reason unless that is NULL, and hangs up. */
void connection_refuse(Connection *connection, const Buffer *reply, const char *reason);

/* The client, which is the worker's end, for one thread. It dials when it has to, each of the
 * host's addresses in turn, and sends nothing twice but a hello. */
typedef struct TransportClient TransportClient;

typedef enum { TRANSPORT_ANSWERED, TRANSPORT_BROKEN, TRANSPORT_IMPOSTOR } TransportOutcome;

/* Asked many times a second while a call is under way. */
typedef bool KeepsWaiting(void *context, uint64_t waited_microseconds);

/* Over TCP it talks only to the holder of the certificate. Fails only if one of the two is
 * malformed. */
TransportClient *transport_client_new(const char *address, const char *certificate,
                                      KeepsWaiting *keeps_waiting, void *context, Error *error);
/* If not, the next request must be a hello. */
bool transport_client_is_open(TransportClient *client);
/* It breaks if the master is not there, goes away or stays silent, or `keeps_waiting` says no. */
TransportOutcome transport_client_call(TransportClient *client, const Buffer *request,
                                       Buffer *reply, Error *error);
void transport_client_hang_up(TransportClient *client);
void transport_client_free(TransportClient *client);
