#include "master/api/listen.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"

enum { USUAL_PORT = 7732, PORTS_TRIED = 100, WAITING_CONNECTIONS = 128 };

typedef union {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
} SocketAddress;

/* Sets errno if it fails. */
static int open_socket(const struct addrinfo *found, uint16_t *port)
{
    SocketAddress place = {0};
    memcpy(&place, found->ai_addr, MIN(found->ai_addrlen, sizeof place));
    /* Both families have the port in the same place. */
    place.four.sin_port = htons(*port);
    socklen_t size = sizeof place;
    int reuse = true;
    int listener = socket(place.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener >= 0 &&
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse) == 0 &&
        bind(listener, &place.any, size) == 0 && listen(listener, WAITING_CONNECTIONS) == 0 &&
        getsockname(listener, &place.any, &size) == 0) {
        *port = ntohs(place.four.sin_port);
        return listener;
    }
    if (listener >= 0)
        close(listener);
    return -1;
}

/* At the first of the host's addresses that this machine has. Browsers and curl try them all. */
static int listen_on(Address *address, Error *error)
{
    const char *start = address->host + (address->host[0] == '[');
    char *host = string_copy_part(start, strcspn(start, "]"));
    struct addrinfo *found;
    int result = getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    free(host);
    if (result != 0) {
        fail(error, "%s", gai_strerror(result));
        return -1;
    }
    int listener = -1;
    for (const struct addrinfo *one = found; one; one = one->ai_next) {
        listener = open_socket(one, &address->port);
        if (listener >= 0 || errno == EADDRINUSE)
            break;
    }
    if (listener < 0)
        fail(error, "%s", errno == EADDRINUSE ? "the port is in use" : strerror(errno));
    freeaddrinfo(found);
    return listener;
}

int listen_for_http(const Address *named, Address *taken, Error *error)
{
    int listener = -1;
    for (int i = 0; listener < 0 && i <= (named ? 0 : PORTS_TRIED); i++) {
        *taken = named ? *named : (Address){"127.0.0.1", i < PORTS_TRIED ? USUAL_PORT + i : 0};
        listener = listen_on(taken, error);
    }
    if (listener < 0)
        fail(error, "cannot serve HTTP on %s:%u: %s; name another with --http", taken->host,
             taken->port, error->message);
    return listener;
}
