#include "master/backup/backup.h"

#include <sys/stat.h>

#include "cli/command.h"
#include "common/containers.h"
#include "common/log.h"
#include "common/shell_word.h"
#include "common/strlist.h"
#include "master/api/snapshot.h"
#include "master/campaign/workdir.h"
#include "worker/target/build.h"

static bool choose_campaigns(const Arguments *arguments, char ***names, Error *error)
{
    const char *folder = flag_text(arguments, &DIR_FLAG);
    const char *wanted = flag_text(arguments, &CAMPAIGN_FLAG);
    if (!wanted)
        return workdir_campaigns(folder, names, error) &&
               (*names ||
                fail(error, "there is no campaign in %s; name another folder with --dir", folder));
    arrput(*names, string_copy(wanted));
    return campaign_name_check(wanted, error) &&
           (workdir_has_campaign(folder, wanted) ||
            fail(error, "there is no campaign '%s' in %s", wanted, folder));
}

/* A slip of the hand must not put a backup in the place of a store, or of a device. */
static bool check_destination(const char *file, Error *error)
{
    struct stat status;
    return stat(file, &status) != 0 ||
           (S_ISREG(status.st_mode) && (status.st_size == 0 || backup_is_one(file))) ||
           fail(error, "%s exists and is not a backup; name another file", file);
}

static bool lacks_variants(const char *folder, const char *campaign)
{
    Error ignored;
    StoreSnapshot snapshot;
    if (!snapshot_open(&snapshot, folder, campaign, &ignored))
        return false;
    AUTO_FREE char *path = workdir_build_path(folder, snapshot.build.hash);
    snapshot_close(&snapshot, &ignored);
    Build *build = build_open(path, &ignored);
    bool lacks = build && !build_is_complete(build);
    build_close(build);
    return lacks;
}

static ExitStatus back_up(const Arguments *arguments, Error *error)
{
    const char *folder = flag_text(arguments, &DIR_FLAG), *file = arguments->operands[0];
    AUTO_STRINGS char **names = NULL;
    if (!choose_campaigns(arguments, &names, error) || !check_destination(file, error))
        return EXIT_FAILED;
    array_each (name, names)
        if (lacks_variants(folder, *name))
            log_line(LOG_WARNING,
                     "%s: not all variants are compiled yet; after a restore, its master needs the "
                     "same target to compile the rest",
                     *name);
    if (!backup_write(folder, names, file, build_is_sound, error))
        return EXIT_FAILED;
    AUTO_FREE char *list = strlist_join(names, ", ");
    printf("Backed up %s to %s. It holds the crashes and the master's secrets: keep it private.\n",
           list, file);
    return EXIT_DONE;
}

static ExitStatus restore(const Arguments *arguments, Error *error)
{
    const char *folder = flag_text(arguments, &DIR_FLAG);
    AUTO_STRINGS char **names = NULL;
    if (!backup_restore(arguments->operands[0], folder, build_is_sound, &names, error))
        return EXIT_FAILED;
    AUTO_FREE char *list = strlist_join(names, ", "), *operands = strlist_join(names, " ");
    AUTO_BUFFER Buffer word = {0};
    add_shell_word(&word, folder);
    printf("Restored %s. Carry on with:\n  specular master %s --dir %s\n", list, operands,
           word.data);
    return EXIT_DONE;
}

const Command BACKUP_COMMAND = {
    .name = "backup",
    .operands = "FILE",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Write running or stopped campaigns, with their builds, to one file",
    .details = "It takes every campaign in DIR, unless --campaign names one, and needs twice\n"
               "their size beside FILE while it works. FILE is replaced only by a backup that\n"
               "has passed every check of a restore.\n",
    .example = "specular backup /backups/specular.backup",
    .flags = FLAGS(&DIR_FLAG, &CAMPAIGN_FLAG),
    .run = back_up,
};

const Command RESTORE_COMMAND = {
    .name = "restore",
    .operands = "FILE",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Bring back the campaigns of a backup, on any machine",
    .details = "It checks all of FILE first. A campaign of the same name in DIR is kept as\n"
               "NAME.db.replaced, or as NAME.db.replaced.2 and so on. No master may be running\n"
               "in DIR.\n",
    .example = "specular restore /backups/specular.backup",
    .flags = FLAGS(&DIR_FLAG),
    .run = restore,
};
