#include "cli/ci/campaign.h"

#include <signal.h>

#include "cli/output/format.h"
#include "cli/rerunner.h"
#include "cli/supervisor.h"
#include "common/containers.h"
#include "common/files.h"
#include "common/log.h"
#include "master/api/snapshot.h"
#include "master/campaign/workdir.h"
#include "master/store/corpus.h"
#include "master/store/maintenance.h"

typedef struct {
    bool exists; /* and can be read, and is in the build's language */
    uint64_t microseconds, programs;
    char *build;
} Kept;

static Kept find_kept(const CiCampaign *campaign, const char *name)
{
    StoreSnapshot snapshot;
    Error error;
    if (!workdir_has_campaign(campaign->folder, name))
        return (Kept){0};
    if (!snapshot_open(&snapshot, campaign->folder, name, &error)) {
        log_line(LOG_WARNING, "doing without a kept corpus: %s", error.message);
        return (Kept){0};
    }
    const Progress *progress = &snapshot.stats.progress;
    Kept kept = {strcmp(snapshot.build.extension, campaign->build->extension) == 0,
                 progress->microseconds, progress->corpus, string_copy(snapshot.build.hash)};
    snapshot_close(&snapshot, &error);
    return kept;
}

/* One that cannot be read may be anybody's. */
static bool is_taken(const char *folder, const char *name)
{
    StoreSnapshot snapshot;
    Error unreadable;
    if (!workdir_has_campaign(folder, name))
        return false;
    if (!snapshot_open(&snapshot, folder, name, &unreadable))
        return true;
    bool is_own = store_belongs_to_ci(snapshot.store);
    return !snapshot_close(&snapshot, &unreadable) || !is_own;
}

char *ci_campaign_name(const char *folder, const char *target, const char *suffix)
{
    char *name = string_format("%s-%s", target, suffix);
    for (unsigned number = 2; is_taken(folder, name); number++) {
        free(name);
        name = string_format("%s-%s-%u", target, suffix, number);
    }
    return name;
}

static bool mark_as_own(const CiCampaign *campaign, Error *error)
{
    AUTO_FREE char *path = workdir_store_path(campaign->folder, campaign->name);
    Store *store = store_open(path, STORE_WRITE, error);
    bool ok = store && store_give_to_ci(store, error);
    store_close(store);
    return ok;
}

void ci_campaign_remove(const CiCampaign *campaign)
{
    if (!is_taken(campaign->folder, campaign->name))
        workdir_remove_campaign(campaign->folder, campaign->name);
    remove_build_if_unused(campaign->folder, campaign->build->hash);
}

static bool copy_store(const CiCampaign *campaign, const char *parent, Error *error)
{
    AUTO_FREE char *from = workdir_store_path(campaign->folder, parent);
    AUTO_FREE char *to = workdir_store_path(campaign->folder, campaign->name);
    AUTO_FREE char *draft = string_format("%s.draft", to);
    Store *store = store_open(from, STORE_COPY, error);
    bool ok = store && store_copy(store, draft, error);
    store_close(store);
    if (ok)
        workdir_remove_campaign(campaign->folder, campaign->name);
    return ok && file_rename(draft, to, error);
}

static bool move_store(const CiCampaign *campaign, Error *error)
{
    AUTO_FREE char *path = workdir_store_path(campaign->folder, campaign->name);
    Store *store = store_open(path, STORE_WRITE, error);
    Rerunner move = {campaign->build, store ? rerun_new(campaign->build, NULL, error) : NULL};
    Retester retester = rerunner_retester(&move);
    BuildFacts facts = facts_of_build(campaign->build);
    bool ok =
        move.rerun && campaign_retarget(store, &facts, &retester, &(RetargetResult){0}, error);
    rerun_free(move.rerun);
    store_close(store);
    return ok;
}

static bool start_anew(const CiCampaign *campaign, Error *error)
{
    AUTO_FREE char *path = workdir_store_path(campaign->folder, campaign->name);
    BuildFacts facts = facts_of_build(campaign->build);
    workdir_remove_campaign(campaign->folder, campaign->name);
    return store_create(path, &facts, error);
}

static bool prepare(const CiCampaign *campaign, const char *parent, Error *error)
{
    Kept own = find_kept(campaign, campaign->name), other = find_kept(campaign, parent);
    bool takes_other = other.exists && (!own.exists || other.microseconds > own.microseconds);
    const Kept *kept = takes_other ? &other : &own;
    if (kept->exists)
        log_line(LOG_PROGRESS, "starting from the %s of campaign '%s'",
                 format_amount(kept->programs, "program", "programs").text,
                 takes_other ? parent : campaign->name);
    bool is_moved =
        kept->exists && (!takes_other || copy_store(campaign, parent, error)) &&
        (strcmp(kept->build, campaign->build->hash) == 0 || move_store(campaign, error));
    /* A corpus only saves time, so one that is damaged must not fail the change. */
    if (kept->exists && !is_moved)
        log_line(LOG_WARNING, "doing without that corpus: %s", error->message);
    bool ok = (is_moved || start_anew(campaign, error)) && mark_as_own(campaign, error);
    if (own.build)
        remove_build_if_unused(campaign->folder, own.build);
    free(own.build);
    free(other.build);
    return ok;
}

bool ci_campaign_prepare(const CiCampaign *campaign, const char *parent, Error *error)
{
    DirLock *dir_lock = workdir_lock(campaign->folder, error);
    bool ok = dir_lock &&
              (!is_taken(campaign->folder, campaign->name) ||
               fail(error, "another command has just made the campaign '%s'; try again",
                    campaign->name)) &&
              keep_build(campaign->build, campaign->folder, error) &&
              prepare(campaign, parent, error);
    dir_lock_release(dir_lock);
    return ok;
}

static void keep_secret(const char *campaign, const CrashRecord *crash)
{
    (void)campaign, (void)crash;
}

bool ci_campaign_fuzz(const CiCampaign *campaign, char **focus, const WorkerSetup *setup,
                      Error *error)
{
    uv_loop_t loop;
    uv_loop_init(&loop);
    AUTO_FREE char *join_file = workdir_join_path(campaign->folder);
    MasterOptions options = {campaign->folder, .on_crash = keep_secret, .has_no_http = true};
    Master *master = master_open(&loop, &options, error);
    for (size_t i = 0; master && i < arrlenu(campaign->build->references); i++)
        master_add_reference(master, campaign->name, campaign->build->references[i]->hash,
                             campaign->build->references[i]->folder);
    bool ok = master && master_serve(master, campaign->name, NULL, error) &&
              master_set_focus(master, focus, error) && master_write_join_file(master, error) &&
              fuzz_until_stopped(&loop, (MasterSetup){master}, join_file, setup, error) &&
              master_is_saving(master, error);
    master_close(master);
    loop_close(&loop);
    /* Nothing looks for them while a side is built or a crash replayed. */
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    return ok && (!has_caught_stop_signal() || fail(error, "interrupted before a verdict"));
}

bool ci_campaign_read(const CiCampaign *campaign, Bucket **buckets, bool *reached, Error *error)
{
    StoreSnapshot snapshot;
    *buckets = NULL;
    if (!snapshot_open(&snapshot, campaign->folder, campaign->name, error))
        return false;
    *buckets = store_read_buckets(snapshot.store, true);
    if (reached)
        store_read_reached(snapshot.store, reached, campaign->build->edge_count);
    return snapshot_close(&snapshot, error);
}
