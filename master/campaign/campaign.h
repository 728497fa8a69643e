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

/* Fails if the batch is for another build, or names an edge that this one lacks. */
bool campaign_check(const Campaign *campaign, const RpcExchange *exchange, Error *error);
/* Stores a growable array of checked batches in one commit, and fills in their acks, which must
 * not be sent if it fails. Even with no batch, it notices the workers that have fallen silent. */
bool campaign_commit(Campaign *campaign, RpcExchange **exchanges, uint64_t now, Error *error);
/* Trims the log. Now and then it thins out the timeline, forgets workers that left long ago, and
 * sets aside garbled records. */
void campaign_maintain(Campaign *campaign, uint64_t now);
