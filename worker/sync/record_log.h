/* A node's copy of one campaign: a journal of records, and the master's last totals. Thread-safe.
 * A record leaves the journal once every reader has had the next. */
#pragma once

#include "proto/records.h"

typedef struct Replica Replica;
typedef struct ReplicaItem ReplicaItem;

Replica *replica_new(void);
void replica_free(Replica *replica);

/* Takes over what the record holds. */
void replica_add(Replica *replica, Record *record);

/* {0} is the start. */
typedef struct {
    ReplicaItem *last;
} ReplicaPlace;

/* All must be added before any reads. */
void replica_add_reader(Replica *replica);
/* The record at the reader's place, which it moves on; or NULL. It lives until the reader's next
 * call. */
const Record *replica_next(Replica *replica, ReplicaPlace *place);
/* Those that are still in the journal. */
size_t replica_unread_programs(const Replica *replica);

/* Takes over the totals. Attributes that they leave out keep theirs. */
void replica_set_totals(Replica *replica, Counters *totals);
/* If totals came after `*version`, moves that on and fills in a copy for the caller to free, with
 * only the attributes that changed. */
bool replica_totals(Replica *replica, uint64_t *version, Counters *totals);
