/* join.conf: all that a worker needs to reach its master. */
#pragma once

#include "common/error.h"

typedef struct {
    char *address; /* "ipc:///PATH" or "tcp://HOST:PORT" */
    char *token;
} Join;

/* On failure there is nothing to free. */
bool join_read(Join *join, const char *path, Error *error);
/* Only its owner may read the file. */
bool join_write(const Join *join, const char *path, Error *error);
void join_free(Join *join);
