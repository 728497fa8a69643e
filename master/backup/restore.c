/* A backup is unpacked and checked in a staging folder within DIR, and then moved up by renaming.
 */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/log.h"
#include "common/rng.h"
#include "common/tree.h"
#include "master/backup/backup.h"
#include "master/campaign/workdir.h"
#include "master/store/maintenance.h"

typedef struct {
    const char *folder;
    const char *staging;
    BuildCheck *check_build;
    char **hashes; /* of the campaigns' builds */
} Restore;

/* Workers have read further than the backup goes, so their cursors must lose their meaning. */
static bool start_epoch(Store *store, BuildFacts *build, Error *error)
{
    Stats stats;
    store_begin(store);
    store_read_build(store, build);
    store_read_stats(store, &stats);
    random_bytes(&stats.epoch, sizeof stats.epoch);
    store_write_stats(store, &stats);
    return store_commit(store, error);
}

static bool prepare_campaign(Restore *restore, const char *campaign, Error *error)
{
    AUTO_FREE char *path = workdir_store_path(restore->staging, campaign);
    BuildFacts build = {0};
    Store *store = chmod(path, 0600) == 0 || fail_errno(error, "cannot write %s", path)
                       ? store_open(path, STORE_WRITE, error)
                       : NULL;
    bool ok = store && store_verify(store, error) && start_epoch(store, &build, error);
    store_close(store);
    if (ok) {
        AUTO_FREE char *files = workdir_build_path(restore->staging, build.hash);
        ok = restore->check_build(files, build.hash, error);
        arrput(restore->hashes, string_copy(build.hash));
    }
    build_facts_free(&build);
    return ok || fail_within(error, "campaign '%s'", campaign);
}

static bool install_missing_variants(const char *from, const char *to, Error *error)
{
    AUTO_STRINGS char **variants = paths_like(from, "/" VARIANTS_FOLDER "/*");
    AUTO_FREE char *folder = string_format("%s/" VARIANTS_FOLDER, to);
    bool ok = true;
    array_each (variant, variants) {
        AUTO_FREE char *place = string_format("%s/%s", folder, basename(*variant));
        ok = ok && (file_exists(place) ||
                    (folder_make(folder, error) && file_rename(*variant, place, error)));
    }
    return ok;
}

/* A sound copy that the folder has stays, since it may have variants that the backup lacks. */
static bool install_build(const Restore *restore, const char *hash, Error *error)
{
    AUTO_FREE char *from = workdir_build_path(restore->staging, hash),
                   *to = workdir_build_path(restore->folder, hash);
    Error unsound;
    return restore->check_build(to, hash, &unsound)
               ? install_missing_variants(from, to, error)
               : folder_make(to, error) && folder_remove(to, error) && file_rename(from, to, error);
}

static bool install_secret(const Restore *restore, const char *name, Error *error)
{
    AUTO_FREE char *from = string_format("%s/%s", restore->staging, name);
    AUTO_FREE char *to = string_format("%s/%s", restore->folder, name);
    return !file_exists(from) || file_exists(to) ||
           ((chmod(from, 0600) == 0 || fail_errno(error, "cannot write %s", to)) &&
            file_rename(from, to, error));
}

/* A store's log goes where it goes. */
static bool move_log(const char *from, const char *to, Error *error)
{
    static const char *const suffixes[] = {"-shm", "-wal"};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(suffixes); i++) {
        AUTO_FREE char *source = string_format("%s%s", from, suffixes[i]);
        AUTO_FREE char *place = string_format("%s%s", to, suffixes[i]);
        ok = !file_exists(source) || file_rename(source, place, error);
    }
    return ok;
}

/* One that no earlier store has, nor the log of one. */
static char *name_for_replaced(const char *store)
{
    for (int number = 1;; number++) {
        char *name = number == 1 ? string_format("%s.replaced", store)
                                 : string_format("%s.replaced.%d", store, number);
        if (!file_exists(name) && !path_exists("%s-wal", name))
            return name;
        free(name);
    }
}

/* The store gets a second name and gives up its log, and is whole under its first all the while. A
 * log without a store goes too, or SQLite would play it into the new one. */
static bool keep_replaced(const char *store, Error *error)
{
    AUTO_FREE char *kept = name_for_replaced(store);
    bool exists = file_exists(store);
    bool ok =
        (!exists || (store_fold_log(store, error) &&
                     (link(store, kept) == 0 || fail_errno(error, "cannot write %s", kept)))) &&
        move_log(store, kept, error);
    if (ok && exists)
        log_line(LOG_PROGRESS, "%s is kept as %s", store, kept);
    return ok;
}

/* One rename replaces the campaign, so a kill leaves either the old or the new. */
static bool install_store(const Restore *restore, const char *campaign, Error *error)
{
    AUTO_FREE char *from = workdir_store_path(restore->staging, campaign);
    AUTO_FREE char *to = workdir_store_path(restore->folder, campaign);
    return keep_replaced(to, error) && file_rename(from, to, error) && move_log(from, to, error);
}

static bool prepare(Restore *restore, const char *file, char ***campaigns, Error *error)
{
    bool ok = folder_remove(restore->staging, error) &&
              (mkdir(restore->staging, 0700) == 0 ||
               fail_errno(error, "cannot make %s", restore->staging)) &&
              backup_unpack(file, restore->staging, error) &&
              workdir_campaigns(restore->staging, campaigns, error) &&
              (*campaigns || fail(error, "%s holds no campaign", file));
    array_each (campaign, *campaigns)
        ok = ok && prepare_campaign(restore, *campaign, error);
    return ok;
}

bool backup_dry_run(const char *file, const char *staging, BuildCheck *check_build, Error *error)
{
    Restore restore = {.staging = staging, .check_build = check_build};
    AUTO_STRINGS char **campaigns = NULL;
    bool ok = prepare(&restore, file, &campaigns, error);
    strings_free(restore.hashes);
    return ok;
}

static bool install(const Restore *restore, char **campaigns, Error *error)
{
    bool ok = true;
    array_each (hash, restore->hashes)
        ok = ok && install_build(restore, *hash, error);
    for (const char *const *secret = WORKDIR_SECRETS; *secret; secret++)
        ok = ok && install_secret(restore, *secret, error);
    array_each (campaign, campaigns)
        ok = ok && install_store(restore, *campaign, error);
    return ok;
}

bool backup_restore(const char *file, const char *folder, BuildCheck *check_build,
                    char ***campaigns, Error *error)
{
    *campaigns = NULL;
    DirLock *dir_lock = workdir_lock(folder, error);
    if (!dir_lock)
        return false;
    AUTO_FREE char *staging = string_format("%s/" WORKDIR_RESTORE_STAGING, folder);
    Restore restore = {folder, staging, check_build};
    bool ok = ((prepare(&restore, file, campaigns, error) && tree_flush(staging, error)) ||
               fail_within(error, "nothing was restored")) &&
              install(&restore, *campaigns, error);
    Error ignored;
    folder_remove(staging, &ignored);
    dir_lock_release(dir_lock);
    strings_free(restore.hashes);
    return ok;
}
