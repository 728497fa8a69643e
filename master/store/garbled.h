/* Stored records that can no longer be read. SQLite keeps no checksums, so its own checks miss
 * them. Readers pass over such a record, and the master moves it to the table `garbled`. */
#pragma once

#include "master/store/store.h"

/* How far a pass over all records has come. {0} is the start. */
typedef struct {
    size_t table;
    uint64_t row;
} ScanPlace;

/* Whether any query has met one since the last store_set_aside_garbled(). */
bool store_met_garbled(const Store *store);
/* Reads the next few thousand records, moves the place on, and updates the stats. Returns how
 * many it set aside. After the last record, the place is the start again. */
uint64_t store_set_aside_garbled(Store *store, ScanPlace *place, Stats *stats);
/* Reads every record, and changes nothing. */
uint64_t store_count_garbled(Store *store);
