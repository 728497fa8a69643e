#include "master/api/connections.h"

#include <sys/socket.h>

#include "common/containers.h"

/* The stalest that has shown no token, or else the stalest of all. */
static int choose_victim(const Connections *connections)
{
    array_each (connection, connections->open)
        if (!connection->has_token)
            return connection->socket;
    return connections->open[0].socket;
}

void connections_add(Connections *connections, int socket)
{
    if (arrlen(connections->open) >= CONNECTIONS_MAX) {
        int victim = choose_victim(connections);
        /* The socket is the server's, which closes it when it sees it end. */
        shutdown(victim, SHUT_RDWR);
        connections_remove(connections, victim);
    }
    arrput(connections->open, (Connection){socket});
}

void connections_note_request(Connections *connections, int socket, bool has_token)
{
    connections_remove(connections, socket);
    arrput(connections->open, ((Connection){socket, has_token}));
}

void connections_remove(Connections *connections, int socket)
{
    for (ptrdiff_t i = arrlen(connections->open) - 1; i >= 0; i--)
        if (connections->open[i].socket == socket)
            arrdel(connections->open, i);
}

void connections_free(Connections *connections)
{
    arrfree(connections->open);
}
