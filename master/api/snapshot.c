#include "master/api/snapshot.h"

#include "common/memory.h"
#include "master/workdir.h"

bool view_open(View *view, const char *folder, const char *campaign, Error *error)
{
    char *path = home_store_path(folder, campaign);
    *view = (View){.store = store_open(path, STORE_READ, error)};
    free(path);
    if (!view->store)
        return fail_within(error, "cannot open campaign '%s'", campaign);
    view->name = string_copy(campaign);
    view->served = home_is_served(folder, campaign);
    view->failing = home_is_failing(folder, campaign);
    store_begin(view->store);
    store_read_figures(view->store, &view->figures);
    store_read_build(view->store, &view->build);
    if (!view->served)
        view->figures.progress.workers = 0;
    if (view->build.hash)
        return true;
    view_close(view, error);
    return false;
}

bool view_close(View *view, Error *error)
{
    bool ok = store_commit(view->store, error) ||
              fail_within(error, "cannot read campaign '%s'", view->name);
    store_close(view->store);
    build_facts_free(&view->build);
    free(view->name);
    *view = (View){0};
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
