#include "worker/exec/coverage/coverage.h"

#include "common/containers.h"
#include "proto/records.h"

enum { CONSECUTIVE_EDGES_MAX = 512 };

typedef enum { NOISE_NONE, NOISE_QUERY, NOISE_BACKGROUND } Noise;

static uint32_t count_no_edges(Coverage *coverage)
{
    (void)coverage;
    return 0;
}

Coverage *coverage_none(void)
{
    static const CoverageSource source = {.started = count_no_edges};
    Coverage *coverage = allocate(sizeof *coverage);
    coverage->source = &source;
    return coverage;
}

void coverage_free(Coverage *coverage)
{
    if (coverage->source->close)
        coverage->source->close(coverage);
    free(coverage->noise);
    free(coverage);
}

/* Filled in as far as needed, since the rest is memory that nothing has touched. */
static void extend_unseen(Coverage *coverage, uint32_t size)
{
    if (size <= coverage->unseen_size)
        return;
    memset(coverage->unseen + coverage->unseen_size, 0xff, size - coverage->unseen_size);
    coverage->unseen_size = size;
}

bool coverage_attach(Coverage *coverage, Error *error)
{
    return !coverage->source->attach || coverage->source->attach(coverage, error);
}

void coverage_started(Coverage *coverage, bool is_running)
{
    uint32_t count = coverage->source->started(coverage);
    if (!is_running || coverage->edge_count > 0 || count == 0)
        return;
    coverage->edge_count = MIN(count, EDGES_MAX);
    coverage->noise = coverage->source->is_per_process ? allocate(coverage->edge_count) : NULL;
    extend_unseen(coverage, coverage->edge_count);
}

void coverage_clear(Coverage *coverage)
{
    if (coverage->edge_count > 0 && coverage->source->clear)
        coverage->source->clear(coverage);
}

static bool are_plausible(const Coverage *coverage, const uint32_t *edges)
{
    for (size_t i = 0; i < arrlenu(edges); i++)
        if (edges[i] >= coverage->edge_count || (i > 0 && edges[i] <= edges[i - 1]) ||
            (i >= CONSECUTIVE_EDGES_MAX &&
             edges[i] - edges[i - CONSECUTIVE_EDGES_MAX] == CONSECUTIVE_EDGES_MAX))
            return false;
    return true;
}

bool coverage_read(Coverage *coverage, size_t index, uint32_t **edges)
{
    array_clear(*edges);
    if (!coverage->source->read(coverage, index, edges) || !are_plausible(coverage, *edges))
        return false;
    if (!coverage->noise || !*edges)
        return true;
    size_t kept = 0;
    array_each (edge, *edges)
        if (coverage->noise[*edge] != NOISE_BACKGROUND)
            (*edges)[kept++] = *edge;
    arrsetlen(*edges, kept);
    return true;
}

void coverage_note_background(Coverage *coverage, const uint32_t *edges)
{
    array_each (edge, edges)
        coverage->noise[*edge] = NOISE_BACKGROUND;
}

bool coverage_note_query(Coverage *coverage, const uint32_t *edges)
{
    bool is_new = false;
    array_each (edge, edges) {
        is_new |= coverage->noise[*edge] == NOISE_NONE && !coverage_has_seen(coverage, *edge);
        coverage->noise[*edge] = NOISE_QUERY;
    }
    return is_new;
}

bool coverage_note_script(Coverage *coverage, const uint32_t *edges)
{
    for (size_t i = 0; coverage->noise && i < arrlenu(edges); i++)
        coverage->noise[edges[i]] = NOISE_NONE;
    array_each (edge, edges)
        if (!coverage_has_seen(coverage, *edge))
            return true;
    return false;
}

void coverage_mark_seen(Coverage *coverage, uint32_t edge)
{
    if (!coverage->unseen || edge >= EDGES_MAX)
        return;
    extend_unseen(coverage, edge + 1);
    coverage->unseen[edge] = 0;
}

bool coverage_has_seen(const Coverage *coverage, uint32_t edge)
{
    return edge < coverage->unseen_size && !coverage->unseen[edge];
}
