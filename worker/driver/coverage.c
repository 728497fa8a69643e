/* Clang's inline 8-bit counters, one an edge, and after them the blocks that have breakpoints. They
 * are compared here, next to the interpreter, so that only a script with a new edge costs the
 * worker anything. */
#include "worker/driver/runtime.h"
#include "worker/driver/scan.h"

/* Of each module, in the order of their edges. */
static Range counters[COUNTER_RANGES_MAX];
static uint32_t first_edges[COUNTER_RANGES_MAX];
static size_t range_count;
static uint32_t edge_count;

void coverage_add_counters(uint8_t *start, uint32_t first_edge, uint32_t count)
{
    counters[range_count] = (Range){(char *)start, (char *)start + count};
    first_edges[range_count++] = first_edge;
    edge_count = first_edge + count;
}

#if DRIVER_FAST && !DRIVER_PRELOADED
/* NOLINTBEGIN(bugprone-reserved-identifier,readability-non-const-parameter): clang calls these. */
void __sanitizer_cov_8bit_counters_init(uint8_t *start, uint8_t *end);
void __sanitizer_cov_pcs_init(const uintptr_t *start, const uintptr_t *end);

void __sanitizer_cov_8bit_counters_init(uint8_t *start, uint8_t *end)
{
    /* Only the executable's own counters are edges, not those of what it loads later. */
    if (range_count == 0 && end - start <= SHM_EDGES_MAX)
        coverage_add_counters(start, 0, (uint32_t)(end - start));
}

void __sanitizer_cov_pcs_init(const uintptr_t *start, const uintptr_t *end)
{
    (void)start, (void)end;
}
/* NOLINTEND(bugprone-reserved-identifier,readability-non-const-parameter) */
#endif

uint32_t coverage_open(void)
{
    if (DRIVER_BREAKPOINTS)
        edge_count = edges_find();
    return edge_count;
}

size_t coverage_counters(Range *ranges)
{
    memcpy(ranges, counters, range_count * sizeof *counters);
    return range_count;
}

uint8_t *coverage_counter(uint32_t edge)
{
    for (size_t i = 0; i < range_count; i++)
        if (edge - first_edges[i] < range_size(counters[i]))
            return (uint8_t *)counters[i].start + (edge - first_edges[i]);
    return NULL;
}

void coverage_clear(uint32_t flags)
{
    for (size_t i = 0; i < range_count; i++)
        memset(counters[i].start, 0, range_size(counters[i]));
    if (DRIVER_BREAKPOINTS) {
        breakpoints_begin(flags);
        edge_guards_renew();
    }
}

static size_t list_edges(uint32_t *edges)
{
    size_t found = 0;
    for (size_t i = 0; i < range_count; i++) {
        size_t more =
            scan_edges((uint8_t *)counters[i].start, range_size(counters[i]), edges + found);
        for (; more > 0; more--)
            edges[found++] += first_edges[i];
    }
    return found + (DRIVER_BREAKPOINTS ? breakpoints_list(edges + found) : 0);
}

void coverage_report(Reply *reply, uint32_t flags)
{
    Replies *replies = &driver_shared->replies;
    if (flags & REQUEST_NO_EDGES)
        return;
    bool has_new = DRIVER_BREAKPOINTS && breakpoints_end();
    for (size_t i = 0; i < range_count && !has_new; i++)
        has_new =
            scan_for_new((uint8_t *)counters[i].start,
                         driver_shared->requests.unseen + first_edges[i], range_size(counters[i]));
    reply->has_new_edge = has_new;
    uint32_t used = replies->edges_size;
    if (!(has_new || (flags & REQUEST_EDGES)) || used > SHM_EDGES_MAX - edge_count)
        return;
    uint32_t found = (uint32_t)list_edges(replies->edges + used);
    reply->edges = (Span){used, found};
    replies->edges_size = used + found;
}
