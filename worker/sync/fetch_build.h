/* How a node comes by a campaign's build. */
#pragma once

#include "worker/sync/client.h"
#include "worker/target/build.h"

/* Opens the master's own copy if that is on this machine. Otherwise it takes the one in the cache,
 * which is fetched first if it is missing or damaged. With SYNC_DONE it sets `*build`. */
SyncOutcome fetch_build(Client *client, const CampaignOffer *offer, Build **build, Error *error);
/* Adds to such a build the variants that it awaits, as far as the master has them by now. */
SyncOutcome fetch_variants(Client *client, const char *campaign, const Build *build, Error *error);
/* Gives such a build the references that the master offers for its campaign. */
SyncOutcome fetch_references(Client *client, const char *campaign, Build *build, Error *error);
