/* What a node has found and counted for one campaign, until it goes into a batch. Thread-safe.
 * Crashes go first. */
#pragma once

#include "proto/messages.h"

typedef struct Outbox Outbox;

Outbox *outbox_new(void);
void outbox_free(Outbox *outbox);

void outbox_add(Outbox *outbox, const Record *record);
void outbox_add_packed(Outbox *outbox, bool is_crash, const char *record, size_t size);
/* It takes all that it is given, so those who fill it must then wait. */
bool outbox_is_full(Outbox *outbox);
/* Takes over the counts. */
void outbox_count(Outbox *outbox, Counters *added);
/* A thread starts (+1) or stops (-1) fuzzing the campaign. */
void outbox_clock(Outbox *outbox, int change);

/* Attribute counts are many, so they stay until this sends them on their way. */
void outbox_release_attributes(Outbox *outbox);
/* Moves what fits into the batch's records, counts and time. Returns true if more is waiting. */
bool outbox_fill(Outbox *outbox, Batch *batch);

/* For the spool. Appends the crashes, or the other records, that are not yet marked as copied. */
void outbox_copy_fresh(Outbox *outbox, bool crashes, Buffer *fresh);
void outbox_mark_copied(Outbox *outbox, bool crashes, size_t size);
void outbox_unmark_copies(Outbox *outbox);
/* Whether any record that is marked so still waits. */
bool outbox_has_copies(Outbox *outbox);
/* As much of the counts as a batch holds, for the caller to free. */
Counters outbox_copy_counts(Outbox *outbox);
