/* join.conf: all that a worker needs to reach its master. */
#pragma once

#include "common/error.h"

typedef struct {
    char *address; /* "ipc:///PATH" or "tls+tcp://HOST:PORT" */
    char *token;
    char *certificate; /* PEM; "" if there is none */
} Join;

/* On failure there is nothing to free. */
bool join_read(Join *join, const char *path, Error *error);
/* Only its owner may read the file. One that says the same is left alone, as on a full disk. */
bool join_write(const Join *join, const char *path, Error *error);
bool join_equals(const Join *one, const Join *other);
bool join_is_local(const Join *join);
void join_free(Join *join);
