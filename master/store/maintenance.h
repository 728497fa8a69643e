/* What keeps a store small and sound over months. */
#pragma once

#include "master/store/store.h"

/* Points stay close together at the start and near `second`, the present, and thin out between. */
void store_thin_timeline(Store *store, uint64_t second);
/* Keeps those that left last. What the others counted stays in the stats. */
void store_forget_workers(Store *store, uint64_t kept);
/* Whether any of the others was seen at that campaign time, or later. */
bool store_forgot_workers_since(Store *store, uint64_t microseconds);

/* Whether `specular ci` made the campaign for itself, and so may replace it. */
bool store_belongs_to_ci(Store *store);

/* The rest are called outside a transaction. */

/* Empties a log that readers have let grow, if none holds it now. Waiting for them holds up every
 * commit, so even with `may_wait` it does that only briefly, and for a log that is huge. */
void store_trim_log(Store *store, bool may_wait);
/* Reads every page and every index. */
bool store_verify(Store *store, Error *error);
/* Writes one consistent picture to a new file, while the master may go on writing. */
bool store_copy(Store *store, const char *path, Error *error);
bool store_give_to_ci(Store *store, Error *error);
