/* Scans of the edge counters. Each has a portable form, and the best form that the processor
 * allows. They are in a header so that the tests can set one against the other. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* Whether any counter is set whose byte in `unseen` is 0xff. */
static inline bool scan_for_new_portably(const uint8_t *counters, const uint8_t *unseen,
                                         size_t count)
{
    uint64_t found = 0;
    size_t at = 0;
    for (; at + sizeof found <= count; at += sizeof found) {
        uint64_t hits, mask;
        memcpy(&hits, counters + at, sizeof hits);
        memcpy(&mask, unseen + at, sizeof mask);
        found |= hits & mask;
    }
    for (; at < count; at++)
        found |= counters[at] & unseen[at];
    return found != 0;
}

/* Writes the index of each counter that is set, and returns how many there were. */
static inline size_t scan_edges(const uint8_t *counters, size_t count, uint32_t *edges)
{
    size_t found = 0;
    for (size_t at = 0; at < count;) {
        uint64_t hits = 1;
        if (at % sizeof hits == 0 && at + sizeof hits <= count)
            memcpy(&hits, counters + at, sizeof hits);
        if (hits != 0 && counters[at] != 0)
            edges[found++] = (uint32_t)at;
        at += hits == 0 ? sizeof hits : 1;
    }
    return found;
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static inline bool
scan_for_new_with_avx2(const uint8_t *counters, const uint8_t *unseen, size_t count)
{
    __m256i found = _mm256_setzero_si256();
    size_t at = 0;
    for (; at + sizeof found <= count; at += sizeof found) {
        __m256i hits = _mm256_loadu_si256((const __m256i *)(counters + at));
        __m256i mask = _mm256_loadu_si256((const __m256i *)(unseen + at));
        found = _mm256_or_si256(found, _mm256_and_si256(hits, mask));
    }
    return !_mm256_testz_si256(found, found) ||
           scan_for_new_portably(counters + at, unseen + at, count - at);
}
#endif

static inline bool scan_for_new(const uint8_t *counters, const uint8_t *unseen, size_t count)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return scan_for_new_with_avx2(counters, unseen, count);
#endif
    return scan_for_new_portably(counters, unseen, count);
}
