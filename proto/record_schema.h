/* Records as bytes: the form in which they wait in a worker, cross the wire and lie in the store.
 * Packed records may simply be joined. */
#pragma once

#include "proto/codec.h"
#include "proto/records.h"

enum {
    RECORD_SIZE_MAX = 4 * 1024 * 1024,
    /* A page of records is full once it has this size, so it has less than the sum of the two. */
    PAGE_SIZE_FULL = 1024 * 1024,
    /* In one message: */
    ATTRIBUTE_COUNTS_MAX = 8192,
    MUTATOR_COUNTS_MAX = 256,
    ORACLE_COUNTS_MAX = 32,
    CRASH_COUNTS_MAX = 8192,
};

extern const Schema COUNTERS_FIELDS[];

/* Appends the record, or nothing if it is out of bounds. A crash is too precious for that: its
 * report, its names and its stack are cut to fit. */
bool record_pack(const Record *record, Buffer *packed, Error *error);
/* Reads the next record. On failure there is nothing to free. */
bool record_unpack(MsgpackReader *reader, Record *record, Error *error);

/* Reads a whole page into a new growable array, or nothing. */
bool records_unpack(const Buffer *page, Record **records, Error *error);
void records_free(Record *records);
