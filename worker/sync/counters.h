/* Counts summed by name until they are sent. {0} is empty. Not thread-safe. What the master would
 * refuse is left out. */
#pragma once

#include "proto/records.h"

typedef struct {
    uint64_t key;
    size_t value;
} SumIndex;

typedef struct {
    Counters sums;
    SumIndex *attributes, *mutators, *crashes; /* hash maps into the arrays of `sums` */
} CounterSums;

/* Takes over the counts. */
void sums_add(CounterSums *sums, Counters *added);
/* These hand over a part and start it afresh: the attributes, as a growable array; all the rest. */
AttributeCount *sums_take_attributes(CounterSums *sums);
Counters sums_take_rest(CounterSums *sums);
void sums_free(CounterSums *sums);
