/* A backup is unpacked and checked in a stage within the folder, and then moved up by renaming. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/rng.h"
#include "master/backup.h"
#include "master/home.h"
#include "master/store/upkeep.h"

typedef struct {
    const char *folder;
    char *stage;
    BuildCheck *check_build;
    char **hashes; /* of the campaigns' builds */
} Restore;

/* Workers have read further than the backup goes, so their cursors must lose their meaning. */
static bool start_epoch(Store *store, BuildFacts *build, Error *error)
{
    Figures figures;
    store_begin(store);
    store_read_build(store, build);
    store_read_figures(store, &figures);
    random_bytes(&figures.epoch, sizeof figures.epoch);
    store_write_figures(store, &figures);
    return store_commit(store, error);
}

static bool prepare_campaign(Restore *restore, const char *campaign, Error *error)
{
    char *path = home_store_path(restore->stage, campaign);
    BuildFacts build = {0};
    Store *store = chmod(path, 0600) == 0 || fail_errno(error, "cannot write %s", path)
                       ? store_open(path, STORE_WRITE, error)
                       : NULL;
    bool ok = store && store_verify(store, error) && start_epoch(store, &build, error);
    store_close(store);
    if (ok) {
        char *files = home_build_path(restore->stage, build.hash);
        ok = restore->check_build(files, build.hash, error);
        arrput(restore->hashes, string_copy(build.hash));
        free(files);
    }
    build_facts_free(&build);
    free(path);
    return ok || fail_within(error, "campaign '%s'", campaign);
}

static bool flush_stage(const Restore *restore, Error *error)
{
    int stage = open(restore->stage, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok =
        (stage >= 0 && syncfs(stage) == 0) || fail_errno(error, "cannot write %s", restore->stage);
    if (stage >= 0)
        close(stage);
    return ok;
}

static bool install_build(const Restore *restore, const char *hash, Error *error)
{
    char *from = home_build_path(restore->stage, hash),
         *to = home_build_path(restore->folder, hash);
    Error unsound;
    bool ok = restore->check_build(to, hash, &unsound) ||
              (folder_make(to, error) && folder_remove(to, error) && file_rename(from, to, error));
    free(from);
    free(to);
    return ok;
}

static bool install_secret(const Restore *restore, const char *name, Error *error)
{
    char *from = string_format("%s/%s", restore->stage, name);
    char *to = string_format("%s/%s", restore->folder, name);
    bool ok = !file_exists(from) || file_exists(to) ||
              ((chmod(from, 0600) == 0 || fail_errno(error, "cannot write %s", to)) &&
               file_rename(from, to, error));
    free(from);
    free(to);
    return ok;
}

/* A store's log goes where it goes, and no other log may stay there. */
static bool move_store(const char *from, const char *to, Error *error)
{
    static const char *const suffixes[] = {"-shm", "-wal", ""};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(suffixes); i++) {
        char *source = string_format("%s%s", from, suffixes[i]);
        char *place = string_format("%s%s", to, suffixes[i]);
        if (file_exists(source))
            ok = file_rename(source, place, error);
        else
            ok = unlink(place) == 0 || errno == ENOENT ||
                 fail_errno(error, "cannot remove %s", place);
        free(source);
        free(place);
    }
    return ok;
}

static bool install_store(const Restore *restore, const char *campaign, Error *error)
{
    char *from = home_store_path(restore->stage, campaign);
    char *to = home_store_path(restore->folder, campaign);
    char *aside = string_format("%s.replaced", to);
    bool ok = (!file_exists(to) || move_store(to, aside, error)) && move_store(from, to, error);
    free(from);
    free(to);
    free(aside);
    return ok;
}

static bool prepare(Restore *restore, const char *file, char ***campaigns, Error *error)
{
    bool ok =
        folder_remove(restore->stage, error) &&
        (mkdir(restore->stage, 0700) == 0 || fail_errno(error, "cannot make %s", restore->stage)) &&
        backup_unpack(file, restore->stage, error) &&
        home_campaigns(restore->stage, campaigns, error) &&
        (*campaigns || fail(error, "%s holds no campaign", file));
    array_each (campaign, *campaigns)
        ok = ok && prepare_campaign(restore, *campaign, error);
    return (ok && flush_stage(restore, error)) || fail_within(error, "nothing was restored");
}

static bool install(const Restore *restore, char **campaigns, Error *error)
{
    bool ok = true;
    array_each (hash, restore->hashes)
        ok = ok && install_build(restore, *hash, error);
    for (const char *const *secret = HOME_SECRETS; *secret; secret++)
        ok = ok && install_secret(restore, *secret, error);
    array_each (campaign, campaigns)
        ok = ok && install_store(restore, *campaign, error);
    return ok;
}

bool backup_restore(const char *file, const char *folder, BuildCheck *check_build,
                    char ***campaigns, Error *error)
{
    *campaigns = NULL;
    Claim *claim = home_claim(folder, error);
    if (!claim)
        return false;
    Restore restore = {folder, string_format("%s/restoring", folder), check_build};
    bool ok = prepare(&restore, file, campaigns, error) && install(&restore, *campaigns, error);
    Error ignored;
    folder_remove(restore.stage, &ignored);
    claim_release(claim);
    strings_free(restore.hashes);
    free(restore.stage);
    return ok;
}
