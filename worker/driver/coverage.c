/* Clang's inline 8-bit counters, one an edge. They are compared here, next to the interpreter, so
 * that only a script with a new edge costs the worker anything. */
#include "worker/driver/runtime.h"
#include "worker/driver/scan.h"

static uint8_t *counters;
static uint32_t counter_count;

#if DRIVER_FAST
/* NOLINTBEGIN(bugprone-reserved-identifier,readability-non-const-parameter): clang calls these. */
void __sanitizer_cov_8bit_counters_init(uint8_t *start, uint8_t *end);
void __sanitizer_cov_pcs_init(const uintptr_t *start, const uintptr_t *end);

void __sanitizer_cov_8bit_counters_init(uint8_t *start, uint8_t *end)
{
    /* Only the executable's own counters are edges, not those of what it loads later. */
    if (!counters && end - start <= SHM_EDGES_MAX) {
        counters = start;
        counter_count = (uint32_t)(end - start);
    }
}

void __sanitizer_cov_pcs_init(const uintptr_t *start, const uintptr_t *end)
{
    (void)start, (void)end;
}
/* NOLINTEND(bugprone-reserved-identifier,readability-non-const-parameter) */
#endif

uint32_t coverage_edge_count(void)
{
    return counter_count;
}

Range coverage_counters(void)
{
    return (Range){(char *)counters, (char *)counters + counter_count};
}

void coverage_clear(void)
{
    if (counters)
        memset(counters, 0, counter_count);
}

void coverage_report(Reply *reply, bool always_list)
{
    Replies *replies = &driver_shared->replies;
    reply->has_new_edge = scan_for_new(counters, driver_shared->requests.unseen, counter_count);
    uint32_t used = replies->edges_size;
    if (!(reply->has_new_edge || always_list) || used > SHM_EDGES_MAX - counter_count)
        return;
    uint32_t found = (uint32_t)scan_edges(counters, counter_count, replies->edges + used);
    reply->edges = (Span){used, found};
    replies->edges_size = used + found;
}
