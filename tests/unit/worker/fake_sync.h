/* A sync port with nobody on the other side, for fuzzing without a campaign. {0} is an empty
 * fake sync. It serves one reader. */
#pragma once

#include "worker/corpus/sync_port.h"

typedef struct {
    Record **records;
    size_t read;
    Counters totals; /* only the four plain counts */
} FakeSync;

SyncPort fake_sync_port(FakeSync *fake_sync);
void fake_sync_free(FakeSync *fake_sync);
