/* Single things that a reader asks for. */
#pragma once

#include "master/store/crashes.h"
#include "master/store/journal.h"

/* The totals at one second of campaign time. */
typedef struct {
    uint64_t second, workers, execs, programs, valid, timeouts;
    uint64_t edges, corpus, types, signatures, crashes;
} TimelinePoint;

/* A growable array, in order of time. */
TimelinePoint *store_read_timeline(Store *store);

typedef struct {
    uint64_t open;        /* listed, and new, reported or come back */
    uint64_t last_second; /* at which a listed one was first hit */
} CrashTally;

CrashTally store_tally_crashes(Store *store);

/* The number of the program with this id, or 0. */
uint64_t store_program_number(Store *store, uint64_t id);
uint64_t store_last_program_number(Store *store);
/* How many edges the program was the first to reach. */
uint64_t store_count_first_edges(Store *store, uint64_t id);

/* The names of types, or else of attributes, that are not printable ASCII, for strings_free(). */
char **store_read_unusual_names(Store *store, bool of_types);

/* If it returns true, the caller frees the record. */
bool store_find_record(Store *store, RecordKind kind, uint64_t key, Record *record);
/* Visits up to `limit` records beyond a position of the journal. Returns the position from which to
 * go on, or 0 if it came to the end. */
uint64_t store_each_record_after(Store *store, RecordKind kind, uint64_t position, uint32_t limit,
                                 RecordVisitor *visit, void *context);
