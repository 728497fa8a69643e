#include "master/store/sweep.h"
#include "master/ingest/ingest.h"
#include "master/store/journal.h"
#include "master/store/model.h"
#include "proto/sweep.h"

enum { ATTRIBUTE_SITES_MAX = 256 };

void ingest_sweep(const Ingest *ingest, const SweepRecord *sweep)
{
    Store *store = ingest->store;
    uint64_t key = sweep_key(&sweep->attribute, sweep->site);
    Record merged;
    if (!store_find_record(store, RECORD_SWEEP, key, &merged)) {
        if (!store_find_attribute(store, &sweep->attribute).known ||
            store_count_sweeps_of(store, &sweep->attribute) >= ATTRIBUTE_SITES_MAX)
            return;
        merged = (Record){RECORD_SWEEP, .sweep = {.generation = 0}};
    }
    /* The finder is not sent the result: it has heard what it lacks, or will from the next. */
    if (sweep_merge(&merged.sweep, sweep)) {
        store_put_record(store, &merged, key, ingest->finder);
        store_put_sweep(store, key, &merged.sweep);
    }
    record_free(&merged);
}
