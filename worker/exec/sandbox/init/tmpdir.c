/* The temporary folder that stands in for a tmpfs where there are no namespaces. Landlock lets the
 * interpreter make only plain files in it, so nothing here needs to recurse. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "worker/exec/sandbox/init/internal.h"

enum { EMPTY_FILE_CHARGE = 4096 };

uint64_t working_folder_size(const char *folder)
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

static void remove_part(const char *folder, const char *part)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, part);
    DIR *files = opendir(path);
    if (!files)
        return;
    for (const struct dirent *file; (file = readdir(files));)
        unlinkat(dirfd(files), file->d_name, 0);
    closedir(files);
    rmdir(path);
}

void temporary_folder_remove(const char *folder)
{
    remove_part(folder, INIT_WORKING_FOLDER);
    remove_part(folder, INIT_SCRIPT_FOLDER);
    rmdir(folder);
}
