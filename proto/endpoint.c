#include "proto/endpoint.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"

static const char IPC[] = "ipc://", TCP[] = "tcp://";

static const char *after(const char *address, const char *scheme)
{
    return strncmp(address, scheme, strlen(scheme)) == 0 ? address + strlen(scheme) : NULL;
}

static bool parse_tcp(Address *tcp, const char *address, Error *error)
{
    const char *rest = after(address, TCP);
    if (!rest)
        return fail(error, "'%s' is neither ipc:///PATH nor tcp://HOST:PORT", address);
    return address_parse(tcp, rest, error) &&
           (address_is_loopback(tcp) ||
            fail(error, "%s is not a loopback address, and the sync is not encrypted", tcp->host));
}

static const char *ipc_path(const char *address)
{
    const char *path = after(address, IPC);
    return path && *path == '/' ? path : NULL;
}

bool endpoint_check(const char *address, Error *error)
{
    Address tcp;
    return ipc_path(address) || parse_tcp(&tcp, address, error);
}

/* A socket's path may have only 107 bytes, so it is reached through a descriptor of its folder. */
static bool open_ipc(Endpoint *endpoint, const char *path, Error *error)
{
    const char *name = strrchr(path, '/') + 1;
    char *folder = string_copy_part(path, (size_t)(name - path));
    endpoint->folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool ok = endpoint->folder >= 0 || fail_errno(error, "cannot open %s", folder);
    endpoint->url = string_format("%s/proc/self/fd/%d/%s", IPC, endpoint->folder, name);
    free(folder);
    return ok;
}

bool endpoint_open(Endpoint *endpoint, const char *address, Error *error)
{
    *endpoint = (Endpoint){.folder = -1};
    const char *path = ipc_path(address);
    if (path)
        return open_ipc(endpoint, path, error);
    if (!parse_tcp(&endpoint->tcp, address, error))
        return false;
    endpoint->url = string_format("%s%s:%u", TCP, endpoint->tcp.host, endpoint->tcp.port);
    return true;
}

void endpoint_close(Endpoint *endpoint)
{
    if (endpoint->folder >= 0)
        close(endpoint->folder);
    free(endpoint->url);
    *endpoint = (Endpoint){.folder = -1};
}
