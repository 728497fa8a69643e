#include "common/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/containers.h"

enum { LOOPBACK_NETWORK = 127 };

static bool host_is_well_formed(const char *host, size_t size)
{
    if (size >= HOST_SIZE)
        return false;
    if (size > 2 && host[0] == '[')
        return strcspn(host, "]") == size - 1;
    return strcspn(host, ":/[] ") >= size;
}

bool address_parse(Address *address, const char *text, Error *error)
{
    const char *colon = strrchr(text, ':');
    const char *digits = colon ? colon + 1 : text;
    size_t host_size = colon ? (size_t)(colon - text) : 0;
    char *end;
    unsigned long port = strtoul(digits, &end, 10);
    if (!isdigit((unsigned char)*digits) || *end || port > UINT16_MAX ||
        !host_is_well_formed(text, host_size))
        return fail(error, "'%s' is not HOST:PORT, such as 127.0.0.1:8080", text);

    *address = (Address){.port = (uint16_t)port};
    memcpy(address->host, text, host_size);
    if (host_size == 0 || strcasecmp(address->host, "localhost") == 0)
        snprintf(address->host, sizeof address->host, "127.0.0.1");
    return true;
}

bool address_is_loopback(const Address *address)
{
    uint8_t bytes[4];
    return strcmp(address->host, "[::1]") == 0 ||
           (inet_pton(AF_INET, address->host, bytes) == 1 && bytes[0] == LOOPBACK_NETWORK);
}

static void write_host(Address *address, const struct sockaddr *socket)
{
    char digits[INET6_ADDRSTRLEN + IF_NAMESIZE] = "";
    bool is_six = socket->sa_family == AF_INET6;
    getnameinfo(socket, is_six ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in), digits,
                sizeof digits, NULL, 0, NI_NUMERICHOST);
    snprintf(address->host, sizeof address->host, is_six ? "[%s]" : "%s", digits);
}

static void add_once(Address **addresses, const Address *address)
{
    array_each (known, *addresses)
        if (strcmp(known->host, address->host) == 0)
            return;
    arrput(*addresses, *address);
}

Address *address_resolve(const Address *address, Error *error)
{
    const char *start = address->host + (address->host[0] == '[');
    AUTO_FREE char *host = string_copy_part(start, strcspn(start, "]"));
    struct addrinfo *found;
    /* nng looks even a number up with this flag, and fails on what it filters out. */
    struct addrinfo wanted = {.ai_flags = AI_ADDRCONFIG, .ai_socktype = SOCK_STREAM};
    int result = getaddrinfo(host, NULL, &wanted, &found);
    if (result != 0) {
        fail(error, "this machine does not know that host (%s)", gai_strerror(result));
        return NULL;
    }
    Address *addresses = NULL;
    for (const struct addrinfo *one = found; one; one = one->ai_next) {
        Address numeric = {.port = address->port};
        write_host(&numeric, one->ai_addr);
        add_once(&addresses, &numeric);
    }
    freeaddrinfo(found);
    return addresses;
}

static bool take_host_name(Address *address)
{
    Error unknown;
    bool leads_out = false;
    gethostname(address->host, sizeof address->host - 1);
    AUTO_ARRAY Address *resolved = address_resolve(address, &unknown);
    array_each (one, resolved)
        leads_out |= one->host[0] != '[' && !address_is_loopback(one);
    return leads_out;
}

static void take_interface(Address *address)
{
    struct ifaddrs *all = NULL;
    snprintf(address->host, sizeof address->host, "127.0.0.1");
    if (getifaddrs(&all) != 0)
        return;
    for (const struct ifaddrs *one = all; one && address_is_loopback(address); one = one->ifa_next)
        if (one->ifa_addr && one->ifa_addr->sa_family == AF_INET && (one->ifa_flags & IFF_UP))
            write_host(address, one->ifa_addr);
    freeifaddrs(all);
}

Address address_for_others(const Address *listening)
{
    Address address = *listening;
    bool is_wildcard = strcmp(address.host, "0.0.0.0") == 0 || strcmp(address.host, "[::]") == 0;
    if (is_wildcard && !take_host_name(&address))
        take_interface(&address);
    return address;
}
