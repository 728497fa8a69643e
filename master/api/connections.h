/* The HTTP server's open connections. A new one is never turned away: when there are too many,
 * another is dropped, so clients that connect and then dawdle cannot shut anybody out.
 * For the server's thread only. */
#pragma once

#include <stdbool.h>

enum { CONNECTIONS_MAX = 128 };

typedef struct {
    int socket;
    bool has_token; /* its last request had */
} Connection;

typedef struct {
    Connection *open; /* a growable array; the one that has gone longest without a request first */
} Connections;

void connections_add(Connections *connections, int socket);
void connections_note_request(Connections *connections, int socket, bool has_token);
void connections_remove(Connections *connections, int socket);
void connections_free(Connections *connections);
