/* What a node has found and counted for one campaign, until it goes into a batch. Thread-safe.
 * It is bounded: if the master stays away, later finds are dropped, and crashes last of all. */
#pragma once

#include "proto/messages.h"

typedef struct Outbox Outbox;

Outbox *outbox_new(void);
void outbox_free(Outbox *outbox);

void outbox_add(Outbox *outbox, const Record *record);
/* Takes over the counts. */
void outbox_count(Outbox *outbox, Counters *added);
/* A thread starts (+1) or stops (-1) fuzzing the campaign. */
void outbox_clock(Outbox *outbox, int change);

/* Attribute counts are many, so they stay until this sends them on their way. */
void outbox_release_attributes(Outbox *outbox);
/* Moves what fits into the batch's records, counts and time. Returns true if more is waiting. */
bool outbox_fill(Outbox *outbox, Batch *batch);
