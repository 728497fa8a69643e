/* Coverage from the runtime that is linked into the interpreter (worker/driver/coverage.c). That
 * compares its counters with `unseen` by itself, so a script with nothing new costs nothing here.
 */
#include "common/containers.h"
#include "proto/records.h"
#include "worker/exec/coverage/coverage.h"

_Static_assert((int)EDGES_MAX <= SHM_EDGES_MAX, "the shared memory has room for every edge");

typedef struct {
    Coverage coverage;
    const Replies *replies;
} EdgeCounters;

static uint32_t count_edges(Coverage *coverage)
{
    return ((EdgeCounters *)coverage)->replies->edge_count;
}

static bool read_edges(Coverage *coverage, size_t index, uint32_t **edges)
{
    const Replies *replies = ((EdgeCounters *)coverage)->replies;
    Span span = replies->replies[index].edges;
    if (span.size > coverage->edge_count || span.start > SHM_EDGES_MAX - span.size)
        return false;
    if (span.size > 0)
        memcpy(arraddnptr(*edges, span.size), replies->edges + span.start,
               span.size * sizeof **edges);
    return true;
}

Coverage *coverage_from_counters(SharedMemory *shared)
{
    static const CoverageSource source = {.started = count_edges, .read = read_edges};
    EdgeCounters *counters = allocate(sizeof *counters);
    *counters = (EdgeCounters){{&source, .unseen = shared->requests.unseen}, &shared->replies};
    return &counters->coverage;
}
