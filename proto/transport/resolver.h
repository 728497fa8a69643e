/* Resolves a host in a thread of its own, since the resolver can stall and cannot be interrupted.
 */
#pragma once

#include <semaphore.h>
#include <stdatomic.h>

#include "common/address.h"

typedef struct {
    sem_t ended; /* for the caller to wait on; the rest is private */
    atomic_int owners;
    Address name, *found;
    Error error;
} Lookup;

Lookup *lookup_start(const Address *name, Error *error);
/* Once it has ended: the result of address_resolve(). */
Address *lookup_take(Lookup *lookup, Error *error);
/* It need not have ended. */
void lookup_release(Lookup *lookup);
