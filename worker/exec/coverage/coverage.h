/* Where an executor's edges come from, and which of them it has seen. A source knows nothing of how
 * scripts get into the interpreter: the executor calls it around each start and each batch,
 * whatever the protocol. Only the executor and the sources include this. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"
#include "worker/driver/shm.h"

typedef struct Coverage Coverage;

typedef struct {
    /* Optional: sets `variable` and `shared_memory` for an interpreter that is about to start. */
    bool (*attach)(Coverage *coverage, Error *error);
    /* After the start, even one that failed. Returns how many edges the interpreter has. */
    uint32_t (*started)(Coverage *coverage);
    /* Optional: forgets what has been reached, before a batch. */
    void (*clear)(Coverage *coverage);
    /* Appends the edges of a script of the batch, in rising order. It may list none if none is new
     * and the run did not ask for them. Returns false if its record is garbled. */
    bool (*read)(Coverage *coverage, size_t index, uint32_t **edges);
    /* Optional. */
    void (*close)(Coverage *coverage);
    /* It sees all that the process does, and cannot tell one script from the next, nor a script
     * from its query or from the protocol's own work. */
    bool is_per_process;
} CoverageSource;

/* A source's own struct begins with this one. */
struct Coverage {
    const CoverageSource *source;
    char *variable;      /* NAME=VALUE for the interpreter's environment, or NULL */
    char *shared_memory; /* the name of an object that it may open, or NULL */
    uint32_t edge_count;
    uint8_t *unseen;      /* the source's EDGES_MAX bytes, or NULL: 0xff for an edge that is new */
    uint32_t unseen_size; /* how many of them have been filled in */
    uint8_t *noise;       /* per process only: for each edge, what besides scripts reaches it */
};

/* Clang's counters, which the driver's runtime lists for each script in its shared memory. */
Coverage *coverage_from_counters(SharedMemory *shared);
/* The bitmap of a binary that was built for Fuzzilli. A campaign takes no edge beyond those that
 * its build is known to have, so the count is cut to `known` unless that is 0. */
Coverage *coverage_from_bitmap(uint32_t known);
Coverage *coverage_none(void);
void coverage_free(Coverage *coverage);

bool coverage_attach(Coverage *coverage, Error *error);
void coverage_started(Coverage *coverage, bool is_running);
void coverage_clear(Coverage *coverage);
/* Replaces the growable array with a script's edges, less the background. Returns false for edges
 * that no script can have reached: a wild write has hit the source's memory. */
bool coverage_read(Coverage *coverage, size_t index, uint32_t **edges);

/* These are the edges of an empty script, which are never reported again. */
void coverage_note_background(Coverage *coverage, const uint32_t *edges);
/* These are the edges of a script and its query together. Returns whether one is new, and has not
 * come with an earlier query. */
bool coverage_note_query(Coverage *coverage, const uint32_t *edges);
/* These are the edges of a script alone. Returns whether one is new. */
bool coverage_note_script(Coverage *coverage, const uint32_t *edges);

void coverage_mark_seen(Coverage *coverage, uint32_t edge);
bool coverage_has_seen(const Coverage *coverage, uint32_t edge);
