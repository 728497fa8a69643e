/* Counts summed by name until they are sent. {0} is empty. Not thread-safe. What the master would
 * refuse is left out. */
#pragma once

#include "proto/records.h"

typedef struct {
    uint64_t key;
    size_t value;
} TallyPlace;

typedef struct {
    Counters sums;
    TallyPlace *attributes, *mutators, *crashes; /* hash maps into the arrays of `sums` */
} Tally;

/* Takes over the counts. */
void tally_add(Tally *tally, Counters *added);
/* These hand over a part and start it afresh: the attributes, as a growable array; all the rest. */
AttributeCount *tally_take_attributes(Tally *tally);
Counters tally_take_rest(Tally *tally);
void tally_free(Tally *tally);
