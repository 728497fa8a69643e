/* The kept programs' source text, and which of them first reached each edge. */
#pragma once

#include "master/store/store.h"

bool store_has_novelty(Store *store, uint64_t novelty);
void store_add_program(Store *store, const ProgramRecord *program, uint64_t second);
void store_add_edge(Store *store, uint32_t edge, uint64_t first_finder);
/* Sets `reached[edge]` for each stored edge. */
void store_read_edges(Store *store, bool *reached, uint32_t edge_count);

/* The source lives only for the call. Returning false ends the visit. */
typedef bool SourceVisitor(uint64_t id, uint64_t second, Scanner source, void *context);
void store_each_source(Store *store, SourceVisitor *visit, void *context);
