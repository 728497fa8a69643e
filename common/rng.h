/* Fast, seedable random choices (SplitMix64). Not for secrets. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state; /* any value is a good seed */
} Rng;

static inline uint64_t rng_next(Rng *rng)
{
    uint64_t bits = rng->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

/* From 0 to bound - 1. */
static inline size_t rng_below(Rng *rng, size_t bound)
{
    return (size_t)(((unsigned __int128)rng_next(rng) * bound) >> 64);
}

/* From low to high, both included. */
static inline int rng_between(Rng *rng, int low, int high)
{
    return low + (int)rng_below(rng, (size_t)(high - low) + 1);
}

/* From 0 up to, but never, 1. */
static inline double rng_fraction(Rng *rng)
{
    return (double)(rng_next(rng) >> 11) * 0x1p-53;
}

static inline bool rng_chance(Rng *rng, double probability)
{
    return rng_fraction(rng) < probability;
}

/* An element of a growable array (common/containers.h) that is not empty. */
#define rng_pick(rng, array) ((array)[rng_below(rng, arrlenu(array))])

/* Weighted reservoir sampling. Call it for each candidate in turn, with a total that starts at 0,
 * and keep the last candidate for which it returns true. */
static inline bool rng_reservoir(Rng *rng, double *total, double weight)
{
    *total += weight;
    return rng_fraction(rng) * *total < weight;
}

/* An index, in proportion to its weight. `totals` are the running sums of `count` > 0 weights. */
size_t rng_weighted(Rng *rng, const double *totals, size_t count);

/* Up to 256 unpredictable bytes from the kernel, for ids, tokens and seeds. */
void random_bytes(void *bytes, size_t size);
