/* HOST:PORT as users write it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/error.h"

enum { HOST_SIZE = 256 };

typedef struct {
    char host[HOST_SIZE]; /* an IPv6 address keeps its brackets, so "%s:%u" always prints it */
    uint16_t port;        /* 0: any that is free */
} Address;

/* Without a host ("8080", ":8080") it is 127.0.0.1, which "localhost" also becomes. */
bool address_parse(Address *address, const char *text, Error *error);
bool address_is_loopback(const Address *address);
/* The host's numeric addresses in the families that this machine has, the preferred first, as a
 * growable array for the caller to free. NULL if there are none. */
Address *address_resolve(const Address *address, Error *error);
/* How other machines reach what listens there: for "0.0.0.0" or "[::]", by this host's name if that
 * leads beyond the loopback, and otherwise by the address of its first network interface. */
Address address_for_others(const Address *listening);
