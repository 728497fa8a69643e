/* /api/v1/campaigns: the stats of each campaign, now and over time. */
#include <microhttpd.h>

#include "common/containers.h"
#include "master/api/handlers.h"
#include "master/api/serialize.h"
#include "master/campaign/workdir.h"
#include "master/store/crashes.h"
#include "master/store/following.h"
#include "master/store/model.h"
#include "master/store/sweep.h"

enum {
    POINTS = 500,
    POINTS_MAX = 2000,
    /* Finds thin out as a campaign ages, so a pause counts only if it is also this part of it. */
    STALL_AGE_PARTS = 4,
    STALL_SECONDS = 10 * 60,
};

static json_t *skipped_document(const SkippedCommit *commits)
{
    json_t *list = json_array();
    array_each (skipped, commits)
        json_array_append_new(list, json_pack("{sososo}", "commit", json_text(skipped->commit),
                                              "subject", json_text(skipped->subject), "reason",
                                              json_text(skipped->reason)));
    return list;
}

static json_t *following_document(const StoreSnapshot *snapshot)
{
    Following following;
    if (!store_read_following(snapshot->store, &following))
        return json_null();
    const JsonMember members[] = {
        {"active", json_boolean(following.is_active && snapshot->served)},
        {"repository", json_text(following.repository)},
        {"ref", json_text(following.ref)},
        {"fetched_at", following.checked_at ? json_count(following.checked_at) : json_null()},
        {"problem", *following.problem ? json_text(following.problem) : json_null()},
        {"skipped", skipped_document(following.skipped)},
        {"bisections", json_count(store_count_bisections(snapshot->store))},
        {0},
    };
    following_free(&following);
    return json_members(members);
}

static json_t *oracles_document(Store *store)
{
    Counters counters = {0};
    uint64_t microseconds = 0;
    json_t *list = json_array();
    store_read_oracles(store, &counters.oracles);
    array_each (count, counters.oracles)
        microseconds += count->microseconds;
    array_each (count, counters.oracles) {
        const JsonMember members[] = {
            {"name", json_text(count->name)},
            {"programs", json_count(count->programs)},
            {"seconds", json_rounded((double)count->microseconds / 1e6, 1)},
            {"share", json_rounded((double)count->microseconds / (double)MAX(microseconds, 1), 4)},
            {"bugs", json_count(count->bugs)},
            {0},
        };
        json_array_append_new(list, json_members(members));
    }
    counters_free(&counters);
    return list;
}

static json_t *sweep_document(Store *store)
{
    SweepTotals totals = store_read_sweep(store);
    const JsonMember members[] = {
        {"methods", json_count(totals.methods)},
        {"probed", json_count(totals.probed)},
        {"sites", json_count(totals.sites)},
        {"unreached", json_count(totals.unreached)},
        {"tried", json_count(totals.tried)},
        {"left", json_count(totals.left)},
        {0},
    };
    return json_members(members);
}

static json_t *campaign_document(const StoreSnapshot *snapshot)
{
    const Stats *stats = &snapshot->stats;
    const Progress *progress = &stats->progress;
    const JsonMember members[] = {
        {"name", json_text(snapshot->name)},
        {"target", json_text(snapshot->build.target)},
        {"version", json_text(snapshot->build.version)},
        {"build", json_text(snapshot->build.hash)},
        {"commit", *snapshot->build.commit ? json_text(snapshot->build.commit) : json_null()},
        {"follow", following_document(snapshot)},
        {"running", json_boolean(snapshot->served)},
        {"cannot_save", json_boolean(snapshot->failing)},
        {"elapsed_seconds", json_rounded((double)progress->microseconds / 1e6, 3)},
        {"workers", json_count(progress->workers)},
        {"execs", json_count(progress->execs)},
        {"execs_per_second", json_rounded(progress_speed(progress), 1)},
        {"valid_rate", json_rounded(progress_valid_rate(progress), 4)},
        {"timeouts", json_count(stats->timeouts)},
        {"has_coverage", json_boolean(progress_has_coverage(progress))},
        {"edges", json_count(progress->edges)},
        {"edges_total", json_count(progress->edges_total)},
        {"corpus", json_count(progress->corpus)},
        {"retired", json_count(stats->culled)},
        {"types", json_count(progress->types)},
        {"attributes", json_count(stats->attributes)},
        {"signatures", json_count(stats->signatures)},
        {"denied", deny_list_document(snapshot->store)},
        {"oracles", oracles_document(snapshot->store)},
        {"sweep", sweep_document(snapshot->store)},
        {"crashes", json_count(progress->crashes)},
        {"hidden_crashes", json_count(stats->hidden_crashes)},
        {"pending_crashes", json_count(stats->pending_crashes)},
        {0},
    };
    return json_members(members);
}

static bool add_campaign(json_t *list, const char *folder, const char *name,
                         CampaignSerializer *serialize, Error *error)
{
    StoreSnapshot snapshot;
    if (!snapshot_open(&snapshot, folder, name, error))
        return false;
    json_auto_t *document = serialize(&snapshot);
    bool ok = snapshot_close(&snapshot, error);
    if (ok)
        json_array_append(list, document);
    return ok;
}

json_t *serialize_campaigns(const char *folder, CampaignSerializer *serialize, Error *error)
{
    AUTO_STRINGS char **names = NULL;
    if (!workdir_campaigns(folder, &names, error))
        return NULL;
    json_t *list = json_array();
    json_auto_t *unreadable = json_object();
    array_each (name, names)
        if (!add_campaign(list, folder, *name, serialize, error))
            json_object_set_new(unreadable, *name, json_text(error->message));
    json_t *document = json_pack("{so}", "campaigns", list);
    if (json_object_size(unreadable) > 0)
        json_object_set(document, "unreadable", unreadable);
    return document;
}

json_t *campaigns_document(const char *folder, Error *error)
{
    return serialize_campaigns(folder, campaign_document, error);
}

Response get_campaigns(ApiCall *call)
{
    Error error;
    json_t *document = campaigns_document(call->request->folder, &error);
    return document ? success(document)
                    : response_error(MHD_HTTP_INTERNAL_SERVER_ERROR, error.message);
}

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
    AUTO_ARRAY TimelinePoint *points = read_points(snapshot);
    bool by_edges = progress_has_coverage(&snapshot->stats.progress);
    ptrdiff_t i = arrlen(points) - 1;
    while (i > 0 && (by_edges ? points[i].edges <= points[i - 1].edges
                              : points[i].signatures <= points[i - 1].signatures))
        i--;
    return points ? points[i].second : 0;
}

json_t *campaign_summary(const StoreSnapshot *snapshot)
{
    uint64_t age = snapshot->stats.progress.microseconds / 1000 / 1000;
    uint64_t grown = last_growth(snapshot);
    CrashTotals crashes = store_count_crashes(snapshot->store);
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
    AUTO_FREE char *folder = realpath(call->request->folder, NULL);
    json_object_set_new(summary, "folder", json_text(folder ? folder : call->request->folder));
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
    AUTO_ARRAY TimelinePoint *points = read_points(call->snapshot);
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
    return success(json_pack("{so}", "timeline", thin_out(points, start, end, most)));
}
