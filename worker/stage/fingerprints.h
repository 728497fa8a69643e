/* Fingerprints of a build's C functions, by which the sweep tells what a new build has changed. A
 * function keeps its fingerprint when it only moves. It gets another when its branches lie on other
 * lines of it, or when the build's recent changes have a line in it. In a build without line
 * numbers, all code has the build's hash as its fingerprint. */
#pragma once

#include "worker/corpus/corpus.h"
#include "worker/target/build.h"

typedef struct {
    uint32_t *of_edges; /* growable */
    uint32_t of_build;  /* for an edge that has no function */
    struct {
        uint32_t key;
    } * all;
} Fingerprints;

void fingerprints_read(Fingerprints *fingerprints, const Build *build);
void fingerprints_free(Fingerprints *fingerprints);

/* Of the functions with these edges, those that the fewest programs reach, which are the call's own
 * code. A growable array. */
uint32_t *fingerprints_of_run(const Fingerprints *fingerprints, const Corpus *corpus,
                              const uint32_t *edges);
/* Whether the build has each of a growable array. */
bool fingerprints_have(Fingerprints *fingerprints, const uint32_t *functions);
