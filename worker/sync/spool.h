/* What a master has not acknowledged, on the node's disk: a folder in the cache,
 * spool/CAMPAIGN/BUILD-RANDOM, which one worker at a time holds. It is a copy, and is read only
 * if the worker that made it has ended, or has lost its lease. */
#pragma once

#include "proto/messages.h"

typedef struct Spool Spool;

typedef enum {
    SPOOL_CRASHES, /* packed records, which do no harm if the master has them already */
    SPOOL_FINDS,
    SPOOL_SENT,   /* the batch in flight */
    SPOOL_COUNTS, /* a batch with what was counted since */
} SpoolPart;

Spool *spool_create(uint64_t campaign, const char *build, Error *error);
/* Takes one of the campaign's spools that nobody holds, or returns NULL. */
Spool *spool_adopt(uint64_t campaign);
/* Both let go of it and free it. */
void spool_close(Spool *spool);
void spool_remove(Spool *spool);
/* Moves it to where it is kept, and no worker takes it. */
bool spool_set_aside(Spool *spool, Error *error);

/* Another node takes the spool of a worker that is suspended for minutes. */
bool spool_is_held(const Spool *spool);
const char *spool_folder(const Spool *spool);
/* The hash, for the caller to free. */
char *spool_build(const Spool *spool);

/* These are durable, and change nothing if they fail. */
bool spool_append(Spool *spool, SpoolPart part, const Buffer *records, Error *error);
bool spool_put(Spool *spool, SpoolPart part, const Message *batch, Error *error);
void spool_drop(Spool *spool, SpoolPart part);
/* A part that is missing is empty. */
bool spool_read(const Spool *spool, SpoolPart part, Buffer *bytes, Error *error);
