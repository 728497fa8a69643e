/* The constants that the machine code near an edge compares with or switches on. libFuzzer gets
 * them by tracing each comparison. Reading them from the file costs a run nothing, and serves a
 * ready binary too. Only x86-64 has any. Not thread-safe. */
#pragma once

#include "common/rng.h"
#include "worker/target/build.h"

typedef struct Comparisons Comparisons;

/* Reads nothing until it is asked. The build must outlive it. */
Comparisons *comparisons_new(const Build *build);
void comparisons_free(Comparisons *comparisons);

typedef enum { COMPARED_NUMBER, COMPARED_CHARACTER } ComparedKind;

/* A constant of the function that holds the edge, mostly one close to it. Returns false if there is
 * none. */
bool comparisons_pick(Comparisons *comparisons, uint32_t edge, ComparedKind kind, Rng *rng,
                      int64_t *constant);
