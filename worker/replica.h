/* A node's copy of one campaign: a journal of records that only grows, and the master's last
 * totals. Thread-safe. Each reader keeps its own place, which starts at 0. */
#pragma once

#include "proto/records.h"

typedef struct Replica Replica;

Replica *replica_new(void);
void replica_free(Replica *replica);

/* Takes over what the record holds. */
void replica_add(Replica *replica, Record *record);
/* The record at `*place`, which it moves on; or NULL. It lives as long as the replica. */
const Record *replica_next(Replica *replica, size_t *place);

/* Takes over the totals. Attributes that they leave out keep theirs. */
void replica_set_totals(Replica *replica, Counters *totals);
/* If totals came after `*version`, moves that on and fills in a copy for the caller to free, with
 * only the attributes that changed. */
bool replica_totals(Replica *replica, uint64_t *version, Counters *totals);
