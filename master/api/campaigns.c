/* A campaign over time. */
#include "common/containers.h"
#include "master/api/handlers.h"
#include "master/api/serialize.h"
#include "master/store/queries.h"

enum {
    POINTS = 500,
    POINTS_MAX = 2000,
    /* Finds thin out as a campaign ages, so a pause counts only if it is also this part of it. */
    STALL_AGE_PARTS = 4,
    STALL_SECONDS = 10 * 60,
};

/* A growable array that ends with the present stats, or NULL before the first execution. */
static TimelinePoint *read_points(const StoreSnapshot *snapshot)
{
    const Stats *stats = &snapshot->stats;
    const Progress *progress = &stats->progress;
    TimelinePoint *points = store_read_timeline(snapshot->store);
    TimelinePoint now = {
        .second = progress->microseconds / 1000 / 1000,
        .workers = progress->workers,
        .execs = progress->execs,
        .programs = progress->programs,
        .valid = progress->valid,
        .timeouts = stats->timeouts,
        .edges = progress->edges,
        .corpus = progress->corpus,
        .types = progress->types,
        .signatures = stats->signatures,
        .crashes = progress->crashes,
    };
    if (points && arrlast(points).second >= now.second)
        (void)arrpop(points);
    if (now.execs > 0)
        arrput(points, now);
    return points;
}

static uint64_t last_growth(const StoreSnapshot *snapshot)
{
    TimelinePoint *points = read_points(snapshot);
    bool by_edges = progress_has_coverage(&snapshot->stats.progress);
    ptrdiff_t i = arrlen(points) - 1;
    while (i > 0 && (by_edges ? points[i].edges <= points[i - 1].edges
                              : points[i].signatures <= points[i - 1].signatures))
        i--;
    uint64_t second = points ? points[i].second : 0;
    arrfree(points);
    return second;
}

json_t *campaign_summary(const StoreSnapshot *snapshot)
{
    uint64_t age = snapshot->stats.progress.microseconds / 1000 / 1000;
    uint64_t grown = last_growth(snapshot);
    CrashTally crashes = store_tally_crashes(snapshot->store);
    bool has_crashes = snapshot->stats.progress.crashes > 0;
    const JsonMember members[] = {
        {"last_growth_seconds", json_count(grown)},
        {"stalled", json_boolean(age - grown >= MAX(STALL_SECONDS, age / STALL_AGE_PARTS))},
        {"open_crashes", json_count(crashes.open)},
        {"last_crash_seconds", has_crashes ? json_count(crashes.last_second) : json_null()},
        {0},
    };
    json_t *summary = campaign_document(snapshot);
    json_object_update_new(summary, json_members(members));
    return summary;
}

Response get_campaign(ApiCall *call)
{
    json_t *summary = campaign_summary(call->snapshot);
    char *folder = realpath(call->request->folder, NULL);
    json_object_set_new(summary, "folder", json_text(folder ? folder : call->request->folder));
    free(folder);
    return success(summary);
}

static json_t *rate(uint64_t amount, uint64_t earlier_amount, uint64_t base, uint64_t earlier_base,
                    int decimals)
{
    if (base <= earlier_base || amount < earlier_amount)
        return json_null();
    return json_rounded((double)(amount - earlier_amount) / (double)(base - earlier_base),
                        decimals);
}

static json_t *point_document(const TimelinePoint *point, const TimelinePoint *earlier)
{
    const JsonMember members[] = {
        {"seconds", json_count(point->second)},
        {"workers", json_count(point->workers)},
        {"execs", json_count(point->execs)},
        {"execs_per_second", rate(point->execs, earlier->execs, point->second, earlier->second, 1)},
        {"valid_rate", rate(point->valid, earlier->valid, point->programs, earlier->programs, 4)},
        {"timeouts", json_count(point->timeouts)},
        {"edges", json_count(point->edges)},
        {"corpus", json_count(point->corpus)},
        {"types", json_count(point->types)},
        {"signatures", json_count(point->signatures)},
        {"crashes", json_count(point->crashes)},
        {0},
    };
    return json_members(members);
}

/* Keeps the first point of each of `most` - 1 equal stretches, and the last point. */
static json_t *thin_out(const TimelinePoint *points, size_t start, size_t end, uint64_t most)
{
    json_t *list = json_array();
    TimelinePoint earlier = start > 0 ? points[start - 1] : (TimelinePoint){0};
    uint64_t last_stretch = UINT64_MAX;
    for (size_t i = start; i < end; i++) {
        uint64_t span = points[end - 1].second - points[start].second + 1;
        uint64_t stretch = (points[i].second - points[start].second) * (most - 1) / span;
        if (end - start > most && stretch == last_stretch && i + 1 < end)
            continue;
        json_array_append_new(list, point_document(&points[i], &earlier));
        earlier = points[i];
        last_stretch = stretch;
    }
    return list;
}

Response get_timeline(ApiCall *call)
{
    uint64_t since = parameter_number(call, "since", 0, 0, INT64_MAX);
    uint64_t until = parameter_number(call, "until", INT64_MAX, 0, INT64_MAX);
    uint64_t most = parameter_number(call, "points", POINTS, 2, POINTS_MAX);
    bool nearest = parameter_switch(call, "nearest", false);
    TimelinePoint *points = read_points(call->snapshot);
    size_t start = 0, end = arrlenu(points);
    while (start < end && points[start].second < since)
        start++;
    while (end > start && points[end - 1].second > until)
        end--;
    /* A line takes two points. */
    while (nearest && end - start < MIN(arrlenu(points), 2)) {
        start -= start > 0;
        end += end < arrlenu(points);
    }
    json_t *list = thin_out(points, start, end, most);
    arrfree(points);
    return success(json_pack("{so}", "timeline", list));
}
