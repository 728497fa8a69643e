/* How far the sweep has come. The records themselves are in the journal. */
#pragma once

#include "master/store/store.h"

typedef struct {
    uint64_t methods;   /* that have a signature */
    uint64_t probed;    /* of those */
    uint64_t sites;     /* that a program has reached, or that may yet be */
    uint64_t unreached; /* the others */
    uint64_t tried, left;
} SweepTotals;

void store_put_sweep(Store *store, uint64_t key, const SweepRecord *sweep);
uint64_t store_count_sweeps_of(Store *store, const AttributeKey *attribute);
SweepTotals store_read_sweep(Store *store);
