#include "worker/target/links.h"

#include <fts.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/text.h"
#include "common/tree.h"

/* For each link: its path in the folder, and what it points to. A NUL follows each. */
#define LINKS_FILE "links"

enum { FILE_SIZE_MAX = 16 * 1024 * 1024 };

static int by_name(const FTSENT **left, const FTSENT **right)
{
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

bool links_record(const char *folder, Error *error)
{
    AUTO_BUFFER Buffer list = {0};
    FTS *walk = fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, by_name);
    if (!walk)
        return fail_errno(error, "cannot read %s", folder);
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        char destination[PATH_MAX] = "";
        if (entry->fts_info == FTS_SL && readlink(entry->fts_path, destination, PATH_MAX - 1) > 0)
            buffer_printf(&list, "%s%c%s%c", entry->fts_path + strlen(folder) + 1, 0, destination,
                          0);
    }
    fts_close(walk);
    AUTO_FREE char *path = string_format("%s/" LINKS_FILE, folder);
    return list.size == 0 || file_write(path, list.data, list.size, 0644, error);
}

static bool lies_within(const char *path, const char *folder)
{
    const char *name = basename(path);
    AUTO_FREE char *parent = string_copy_part(path, (size_t)(name - path));
    AUTO_FREE char *real_parent = realpath(parent, NULL), *real_folder = realpath(folder, NULL);
    return name[strspn(name, ".")] && real_parent && real_folder &&
           (strcmp(real_parent, real_folder) == 0 || path_below(real_parent, real_folder));
}

void links_restore(const char *folder)
{
    Error shown_by_the_hash;
    AUTO_BUFFER Buffer list = {0};
    AUTO_FREE char *file = string_format("%s/" LINKS_FILE, folder);
    if (!file_read(file, FILE_SIZE_MAX, &list, &shown_by_the_hash))
        return;
    for (Text rest = text_of_buffer(&list); rest.size > 0;) {
        AUTO_FREE char *name = text_copy(text_split(&rest, '\0'));
        AUTO_FREE char *destination = text_copy(text_split(&rest, '\0'));
        AUTO_FREE char *path = string_format("%s/%s", folder, name);
        struct stat status;
        if ((lstat(path, &status) == 0 && S_ISLNK(status.st_mode)) || !lies_within(path, folder))
            continue;
        if (!folder_remove(path, &shown_by_the_hash) || symlink(destination, path) != 0)
            return;
    }
}
