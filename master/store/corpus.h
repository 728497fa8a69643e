/* The kept programs' source text, and which of them first reached each edge. */
#pragma once

#include "master/store/store.h"

typedef struct {
    uint32_t favored;  /* the number of the cheapest program that reaches it */
    uint32_t cost;     /* that program's */
    uint32_t programs; /* that were shared with it; 0 if it is not reached */
} EdgeState;

bool store_has_novelty(Store *store, uint64_t novelty);
/* Returns its number. */
uint64_t store_add_program(Store *store, const ProgramRecord *program, uint64_t second);
/* How many edges favor it. A program that has had a rare value is never culled. */
void store_set_favored(Store *store, uint64_t number, uint32_t edges, bool has_rare_value);
/* Takes one edge from a program. If that culls it, returns true and sets `*id`. */
bool store_unfavor_program(Store *store, uint64_t number, uint64_t *id);

/* The first `finder` of an edge stays. */
void store_put_edge(Store *store, uint32_t edge, const EdgeState *state, uint64_t finder);
/* Sets `reached[edge]` for each stored edge. */
void store_read_reached(Store *store, bool *reached, uint32_t edge_count);
/* Fills in the stored edges, and leaves the others alone. */
void store_read_edges(Store *store, EdgeState *edges, uint32_t edge_count);

typedef struct {
    uint64_t number; /* rises from 1, in the order in which programs were kept */
    uint64_t id;
    uint64_t second;
    Text source; /* lives only for the visit */
} StoredSource;

typedef void SourceVisitor(const StoredSource *program, void *context);
/* Visits the first `limit` programs whose number is above `after`. */
void store_each_source(Store *store, uint64_t after, uint32_t limit, SourceVisitor *visit,
                       void *context);

/* The number of the program with this id, or 0. */
uint64_t store_program_number(Store *store, uint64_t id);
uint64_t store_last_program_number(Store *store);
/* How many edges the program was the first to reach. */
uint64_t store_count_first_edges(Store *store, uint64_t id);

/* Reads the first program whose number is above `*number`, with its source, for the caller to free;
 * and moves the number on. A culled one has no encoding. Returns false past the last. */
bool store_next_program(Store *store, uint64_t *number, Record *record);
/* Stores how the program runs now. */
void store_update_program(Store *store, const ProgramRecord *program);
