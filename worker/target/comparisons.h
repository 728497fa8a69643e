/* What the machine code near an edge compares or switches on. Reading that from the file costs a
 * run nothing, and serves a ready binary too. Not thread-safe. */
#pragma once

#include "common/rng.h"
#include "worker/driver/tracepoint.h"
#include "worker/target/build.h"

enum { CASES_MAX = 256 };

typedef enum { COMPARED_NUMBER, COMPARED_CHARACTER } ComparedKind;

typedef struct {
    Tracepoint tracepoint; /* its offset is its address, until it has an edge */
    /* If it guards a jump table: a bit for each first operand that has a case of its own. */
    uint8_t cases[CASES_MAX / 8];
} CompareSite;

typedef struct Comparisons Comparisons;

/* Reads nothing until it is asked. The build must outlive it. */
Comparisons *comparisons_new(const Build *build);
void comparisons_free(Comparisons *comparisons);

/* A constant of the function that holds the edge, mostly one close to it. Returns false if there is
 * none. */
bool comparisons_pick(Comparisons *comparisons, uint32_t edge, ComparedKind kind, Rng *rng,
                      int64_t *constant);
/* Those around the first of the edges, as many as one run can trace. The result is growable, and
 * the caller frees it. Code without counters has none, since its breakpoints are for coverage. */
CompareSite *comparisons_near(Comparisons *comparisons, const uint32_t *edges, size_t count);
