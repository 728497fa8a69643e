/* The kept programs' source text, and which of them first reached each edge. */
#pragma once

#include "master/store/store.h"

bool store_has_novelty(Store *store, uint64_t novelty);
void store_add_program(Store *store, const ProgramRecord *program, uint64_t second);
void store_add_edge(Store *store, uint32_t edge, uint64_t first_finder);
/* Sets `reached[edge]` for each stored edge. */
void store_read_edges(Store *store, bool *reached, uint32_t edge_count);

typedef struct {
    uint64_t number; /* rises from 1, in the order in which programs were kept */
    uint64_t id;
    uint64_t second;
    Scanner source; /* lives only for the visit */
} StoredSource;

typedef void SourceVisitor(const StoredSource *program, void *context);
/* Visits the first `limit` programs whose number is above `after`. */
void store_each_source(Store *store, uint64_t after, uint32_t limit, SourceVisitor *visit,
                       void *context);
