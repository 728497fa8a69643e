/* The end of what an interpreter writes to standard error. It comes through a pipe, since a file
 * would fill up before the report that matters. */
#pragma once

#include <poll.h>

#include "common/error.h"
#include "common/text.h"

typedef struct {
    int pipe; /* -1 if there is none, or once every writer is gone */
    Buffer text;
} Tail;

/* Returns the end to write to, for the caller to close; or -1. */
int tail_open(Tail *tail, Error *error);
void tail_close(Tail *tail);

/* Keeps the pipe empty until the awaited descriptor is ready. Returns false if time runs out. */
bool tail_follow(Tail *tail, struct pollfd awaited, int milliseconds);
/* Valid until the next call. */
Text tail_read(Tail *tail);
void tail_clear(Tail *tail);
