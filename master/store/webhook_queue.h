/* The new crashes that a webhook has yet to be told of. */
#pragma once

#include "master/store/store.h"

/* For as long as this store stays open, a bucket that enters the default list gets a notice in the
 * same transaction. */
void store_queue_notices(Store *store);
/* The buckets that wait, the oldest first, as a growable array for the caller to free. */
uint64_t *store_notices(Store *store);
void store_remove_notice(Store *store, uint64_t bucket);
