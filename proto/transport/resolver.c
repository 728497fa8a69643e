#include "proto/transport/resolver.h"

#include <pthread.h>

#include "common/containers.h"

static void *resolve(void *argument)
{
    Lookup *lookup = argument;
    lookup->found = address_resolve(&lookup->name, &lookup->error);
    sem_post(&lookup->ended);
    lookup_release(lookup);
    return NULL;
}

Lookup *lookup_start(const Address *name, Error *error)
{
    pthread_t thread;
    Lookup *lookup = allocate(sizeof *lookup);
    *lookup = (Lookup){.owners = 2, .name = *name};
    sem_init(&lookup->ended, 0, 0);
    int result = pthread_create(&thread, NULL, resolve, lookup);
    if (result != 0) {
        fail(error, "cannot start a thread: %s", strerror(result));
        free(lookup);
        return NULL;
    }
    pthread_detach(thread);
    return lookup;
}

Address *lookup_take(Lookup *lookup, Error *error)
{
    Address *found = lookup->found;
    lookup->found = NULL;
    if (!found)
        *error = lookup->error;
    return found;
}

void lookup_release(Lookup *lookup)
{
    if (atomic_fetch_sub(&lookup->owners, 1) > 1)
        return;
    arrfree(lookup->found);
    free(lookup);
}
