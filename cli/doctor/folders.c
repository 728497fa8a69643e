/* The room in each folder that Specular writes, and the kind of file system that it is on. */
#include <errno.h>
#include <libgen.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "cli/doctor/doctor.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/mounts.h"
#include "worker/target/paths.h"

enum { MEGABYTE = 1000 * 1000, FULL_MEGABYTES = 10 };

typedef struct {
    const char *name; /* of the check */
    uint64_t ample_megabytes;
    const char *use;   /* what is lost without it */
    const char *other; /* how to name another */
    bool is_optional, needs_locks, holds_binaries;
} Purpose;

static const Purpose CAMPAIGNS = {"dir", 1000, "campaigns cannot be saved",
                                  "name another folder with --dir", .needs_locks = true};
static const Purpose CACHE = {"cache", 2000, "builds cannot be made or fetched",
                              "export XDG_CACHE_HOME=ANOTHER_FOLDER", .holds_binaries = true};
static const Purpose TEMPORARY = {"tmp", 100, "only bubblewrap can give scripts a working folder",
                                  "export TMPDIR=ANOTHER_FOLDER", .is_optional = true};
static const Purpose SHARED_MEMORY = {
    "shm", FULL_MEGABYTES, "targets with Fuzzilli's kind of coverage cannot start",
    "mount -t tmpfs shm /dev/shm, or docker run --shm-size 256m", .is_optional = true};

static const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && folder[0] == '/' ? folder : P_tmpdir;
}

/* A folder that does not exist yet will be made in this one. */
static char *nearest_existing(const char *path)
{
    char *folder = string_copy(path);
    while (!file_exists(folder) && strcmp(folder, ".") != 0 && strcmp(folder, "/") != 0) {
        char *parent = string_copy(dirname(folder));
        free(folder);
        folder = parent;
    }
    return folder;
}

static void check_folder(Diagnosis **all, const Purpose *purpose, const char *path)
{
    AUTO_FREE char *folder = purpose->is_optional ? string_copy(path) : nearest_existing(path);
    AUTO_FREE char *inside = string_format("%s/.", folder);
    Health unusable = purpose->is_optional ? HEALTH_WARNING : HEALTH_FAILED;
    struct statvfs status;
    if (access(inside, W_OK) != 0 || statvfs(folder, &status) != 0) {
        diagnosis_advise(diagnose(all, purpose->name, unusable, "%s cannot be written: %s", path,
                                  strerror(errno)),
                         purpose->use, purpose->other);
        return;
    }
    uint64_t megabytes = (uint64_t)status.f_bavail * status.f_frsize / MEGABYTE;
    const char *network = mount_network_kind(folder);
    bool is_noexec = purpose->holds_binaries && (status.f_flag & ST_NOEXEC);
    Diagnosis *diagnosis =
        diagnose(all, purpose->name, HEALTH_OK, "%s has %.1f GB free, on %s%s", path,
                 (double)megabytes / 1000, network ? network : "a local file system",
                 is_noexec ? " that is mounted noexec" : "");

    AUTO_FREE char *cost = NULL;
    if (network && purpose->needs_locks)
        cost = string_copy("a master refuses it, since SQLite is not safe there");
    else if (is_noexec)
        cost = string_copy("interpreters cannot start");
    else if (megabytes < FULL_MEGABYTES)
        cost = string_copy(purpose->use);
    if (cost) {
        diagnosis->health = unusable;
    } else if (megabytes < purpose->ample_megabytes) {
        diagnosis->health = HEALTH_WARNING;
        cost = string_format("once it is full, %s", purpose->use);
    }
    if (cost)
        diagnosis_advise(diagnosis, cost, purpose->other);
}

void doctor_check_folders(Diagnosis **all, const char *dir)
{
    if (dir)
        check_folder(all, &CAMPAIGNS, dir);
    Error error;
    AUTO_FREE char *inside_cache = paths_cache("any", &error);
    if (inside_cache)
        check_folder(all, &CACHE, dirname(inside_cache));
    else
        diagnosis_advise(diagnose(all, CACHE.name, HEALTH_FAILED, "%s", error.message), CACHE.use,
                         CACHE.other);
    check_folder(all, &TEMPORARY, temporary_folder());
    check_folder(all, &SHARED_MEMORY, "/dev/shm");
}
