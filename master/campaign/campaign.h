/* One campaign as its master holds it. Not thread-safe. Times are clock_microseconds(). */
#pragma once

#include "master/ingest/ingest.h"

typedef struct Campaign Campaign;

Campaign *campaign_open(const char *path, uint64_t now, Error *error);
void campaign_close(Campaign *campaign);

const BuildFacts *campaign_build(const Campaign *campaign);
/* As last committed. */
const Stats *campaign_stats(const Campaign *campaign);
/* If it is, no commit will succeed again. */
bool campaign_is_damaged(Campaign *campaign);

/* The exception to the rule above: any thread may borrow the store for a short transaction of its
 * own, which must leave the stats alone. Commits wait meanwhile. */
Store *campaign_borrow_store(Campaign *campaign);
void campaign_return_store(Campaign *campaign);
/* The same two, with the transaction's beginning and its commit. */
Store *campaign_begin(Campaign *campaign);
bool campaign_end(Campaign *campaign, Error *error);

/* Another thread may also hold the campaign, to change its build and its stats. Unless the build is
 * NULL, letting go takes it over, and the next campaign_enter() makes both the campaign's. */
Store *campaign_hold(Campaign *campaign);
void campaign_let_go(Campaign *campaign, const BuildFacts *build, const Stats *stats);
/* Wherever that may happen, the three calls below go between these two. The first never waits: it
 * returns false while the campaign is held. */
bool campaign_enter(Campaign *campaign);
void campaign_leave(Campaign *campaign);

/* Fails if the batch names an edge that the build lacks. */
bool campaign_check(const Campaign *campaign, const RpcExchange *exchange, Error *error);
/* Stores a growable array of checked batches in one commit, and fills in their acks, which must
 * not be sent if it fails. Even with no batch, it notices the workers that have fallen silent. */
bool campaign_commit(Campaign *campaign, RpcExchange **exchanges, uint64_t now, Error *error);
/* Trims the log. Now and then it thins out the timeline, forgets workers that left long ago, and
 * sets aside garbled records. */
void campaign_maintain(Campaign *campaign, uint64_t now);
