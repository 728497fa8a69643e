/* The HTTP server's socket. */
#pragma once

#include "common/address.h"

/* Returns a listening socket and says where it is, or returns -1. Without a `named` address it
 * takes the usual loopback port, or the next that is free. */
int listen_for_http(const Address *named, Address *taken, Error *error);
