/* The temporary folder that stands in for a tmpfs where there are no namespaces. Landlock lets the
 * interpreter make only plain files in it, so its size is theirs. */
#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "worker/exec/sandbox/init/internal.h"

enum { EMPTY_FILE_CHARGE = 4096, OPEN_FOLDERS_MAX = 2 };

uint64_t tmpdir_size(const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, INIT_WORKING_FOLDER);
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
