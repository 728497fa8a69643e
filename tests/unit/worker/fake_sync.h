/* An exchange with nobody on the other side, for fuzzing without a campaign. {0} is an empty
 * notebook. It serves one reader. */
#pragma once

#include "worker/corpus/sync_port.h"

typedef struct {
    Record **records;
    size_t read;
    Counters totals; /* only the four plain counts */
} Notebook;

Exchange notebook_exchange(Notebook *notebook);
void notebook_free(Notebook *notebook);
