/* REPRL's coverage: shared memory with a 32-bit count, then a bit for each edge, from bit 1. It is
 * read and cleared through its descriptor, since a mapping of a file that the interpreter can
 * shrink could kill the worker.
 *
 * One process runs the wrapper, the prelude and the script, and the map cannot tell them apart. So
 * this remembers which edges are the wrapper's, and which have come with a query. */
#pragma once

#include "worker/exec/executor.h"

typedef struct {
    uint32_t count;
    size_t words;
    uint64_t *reached;    /* by the last run */
    uint64_t *background; /* by an empty script: never reported */
    uint64_t *asked;      /* by runs with a query, and not by their scripts alone */
} EdgeMap;

/* Makes the shared memory object, and returns its descriptor or -1. The caller removes the name
 * with shm_unlink() and frees it. */
int edge_map_create(char **name, Error *error);

/* Reads the count, which is 0 for an interpreter without coverage. A campaign takes no edge beyond
 * those that its build is known to have, so the count is cut to `known` unless that is 0. */
void edge_map_init(EdgeMap *map, int descriptor, uint32_t known);
void edge_map_free(EdgeMap *map);

void edge_map_clear(EdgeMap *map, int descriptor);
void edge_map_read(EdgeMap *map, int descriptor);

/* These are about what was last read. */
void edge_map_note_background(EdgeMap *map);
/* Returns whether an edge was both new to the executor and new to runs with a query. */
bool edge_map_note_asked(EdgeMap *map, const Executor *executor);
/* Sets the run's edges, as its flags ask. */
void edge_map_report(EdgeMap *map, const Executor *executor, Run *run);
