#include "master/api/snapshot.h"

#include "common/memory.h"
#include "master/campaign/workdir.h"

bool snapshot_open(StoreSnapshot *snapshot, const char *folder, const char *campaign, Error *error)
{
    AUTO_FREE char *path = workdir_store_path(folder, campaign);
    *snapshot = (StoreSnapshot){.store = store_open(path, STORE_READ, error)};
    if (!snapshot->store)
        return fail_within(error, "cannot open campaign '%s'", campaign);
    snapshot->name = string_copy(campaign);
    snapshot->served = workdir_is_served(folder, campaign);
    snapshot->failing = workdir_is_failing(folder, campaign);
    store_begin(snapshot->store);
    store_read_stats(snapshot->store, &snapshot->stats);
    store_read_build(snapshot->store, &snapshot->build);
    if (!snapshot->served)
        snapshot->stats.progress.workers = 0;
    if (snapshot->build.hash)
        return true;
    snapshot_close(snapshot, error);
    return false;
}

bool snapshot_close(StoreSnapshot *snapshot, Error *error)
{
    bool ok = store_commit(snapshot->store, error) ||
              fail_within(error, "cannot read campaign '%s'", snapshot->name);
    store_close(snapshot->store);
    build_facts_free(&snapshot->build);
    free(snapshot->name);
    *snapshot = (StoreSnapshot){0};
    return ok;
}

double progress_speed(const Progress *progress)
{
    if (progress->workers > 0)
        return (double)progress->recent_speed;
    if (progress->microseconds == 0)
        return 0;
    return (double)progress->execs * 1e6 / (double)progress->microseconds;
}

double progress_valid_rate(const Progress *progress)
{
    return progress->programs ? MIN((double)progress->valid / (double)progress->programs, 1) : 0;
}

bool progress_has_coverage(const Progress *progress)
{
    return progress->edges_total > 0 || progress->edges > 0;
}
