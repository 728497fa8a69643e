/* The working folder. Where there are no namespaces it is a temporary one, in which the interpreter
 * may make only plain files, so its size is theirs. */
#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "worker/exec/sandbox/init/internal.h"

enum { EMPTY_FILE_CHARGE = 4096, OPEN_FOLDERS_MAX = 2 };

/* Before 0.7, bubblewrap cannot give a tmpfs a size. */
static uint64_t tmpfs_size(void)
{
    struct statfs status;
    if (statfs(".", &status) != 0)
        return 0;
    return MAX((status.f_blocks - status.f_bfree) * (uint64_t)status.f_bsize,
               (status.f_files - status.f_ffree) * EMPTY_FILE_CHARGE);
}

uint64_t tmpdir_size(const InitArgs *args)
{
    if (args->confinement == CONFINE_NAMESPACES)
        return tmpfs_size();
    char path[PATH_MAX + sizeof INIT_WORKING_FOLDER];
    snprintf(path, sizeof path, "%s/%s", args->folder, INIT_WORKING_FOLDER);
    DIR *files = opendir(path);
    if (!files)
        return 0;
    uint64_t size = 0;
    struct stat status;
    for (const struct dirent *file; (file = readdir(files));)
        if (fstatat(dirfd(files), file->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            size += EMPTY_FILE_CHARGE + (uint64_t)status.st_blocks * S_BLKSIZE;
    closedir(files);
    return size;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    (void)remove(path);
    return 0;
}

void tmpdir_remove(const char *folder)
{
    nftw(folder, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS);
}
