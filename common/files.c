#include "common/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/encoding.h"
#include "common/strlist.h"

enum { READ_STEP = 16 * 1024, OPEN_FOLDERS_MAX = 16 };

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static bool read_to_end(int descriptor, size_t limit, Buffer *contents)
{
    size_t start = contents->size;
    char bytes[READ_STEP];
    for (;;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(descriptor, bytes, sizeof bytes));
        if (got <= 0)
            return got == 0;
        buffer_add(contents, bytes, (size_t)got);
        if (contents->size - start > limit) {
            errno = EFBIG;
            return false;
        }
    }
}

bool file_read(const char *path, size_t limit, Buffer *contents, Error *error)
{
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0 && read_to_end(descriptor, limit, contents))
        return true;
    if (errno == EFBIG)
        return fail(error, "cannot read %s: it is longer than %zu bytes", path, limit);
    return fail_errno(error, "cannot read %s", path);
}

bool file_read_source(const char *path, size_t limit, Buffer *contents, Error *error)
{
    AUTO_BUFFER Buffer saved = {0};
    bool ok = encoding_read_file(path, limit, &saved, error) &&
              (strlen(buffer_string(&saved)) == saved.size ||
               fail(error, "%s is not plain text; save it as UTF-8", path));
    for (const char *text = buffer_string(&saved); *text; text++)
        if (text[0] != '\r' || text[1] != '\n')
            buffer_add_byte(contents, *text);
    return ok;
}

bool descriptor_write(int descriptor, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written =
            TEMP_FAILURE_RETRY(write(descriptor, (const char *)bytes + done, size - done));
        if (written < 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

void auto_close(const int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
}

bool file_rename(const char *from, const char *to, Error *error)
{
    AUTO_FREE char *copy = string_copy(to);
    AUTO_CLOSE int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (folder >= 0 && rename(from, to) == 0 && (fsync(folder) == 0 || errno == EINVAL)) ||
           fail_errno(error, "cannot write %s", to);
}

static bool replace(const char *path, const void *bytes, size_t size, mode_t mode, bool durably,
                    Error *error)
{
    AUTO_FREE char *temporary = string_format("%s.XXXXXX", path);
    AUTO_CLOSE int descriptor = mkostemp(temporary, O_CLOEXEC);
    bool ok = descriptor >= 0 && fchmod(descriptor, mode) == 0 &&
              descriptor_write(descriptor, bytes, size) &&
              (durably ? fsync(descriptor) == 0 && file_rename(temporary, path, error)
                       : rename(temporary, path) == 0);
    if (!ok)
        fail_errno(error, "cannot write %s", path);
    if (!ok && descriptor >= 0)
        unlink(temporary);
    return ok;
}

bool file_write(const char *path, const void *bytes, size_t size, mode_t mode, Error *error)
{
    return replace(path, bytes, size, mode, false, error);
}

bool file_save(const char *path, const void *bytes, size_t size, mode_t mode, Error *error)
{
    return replace(path, bytes, size, mode, true, error);
}

char **paths_like(const char *start, const char *pattern)
{
    AUTO_BUFFER Buffer whole = {0};
    for (; *start; start++) {
        if (strchr("*?[\\", *start))
            buffer_add_byte(&whole, '\\');
        buffer_add_byte(&whole, *start);
    }
    buffer_add_string(&whole, pattern);
    glob_t found = {0};
    char **paths = NULL;
    glob(whole.data, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        arrput(paths, string_copy(found.gl_pathv[i]));
    globfree(&found);
    return paths;
}

static int by_age(const void *left, const void *right)
{
    struct stat one = {0}, other = {0};
    lstat(*(char *const *)left, &one);
    lstat(*(char *const *)right, &other);
    int64_t later = other.st_mtim.tv_sec != one.st_mtim.tv_sec
                        ? other.st_mtim.tv_sec - one.st_mtim.tv_sec
                        : other.st_mtim.tv_nsec - one.st_mtim.tv_nsec;
    return (later > 0) - (later < 0);
}

void paths_sort_newest_first(char **paths)
{
    if (paths)
        qsort(paths, arrlenu(paths), sizeof *paths, by_age);
}

bool folder_list(const char *path, char ***names)
{
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            arrput(*names, string_copy(entry->d_name));
    closedir(folder);
    strlist_sort(*names);
    return true;
}

static bool make_one_folder(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return mkdir(path, 0777) == 0 || errno == EEXIST;
    errno = ENOTDIR;
    return S_ISDIR(status.st_mode);
}

bool folder_make(const char *path, Error *error)
{
    AUTO_FREE char *part = string_format("%s/", path);
    bool ok = true;
    for (char *slash = strchr(part + 1, '/'); ok && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        ok = make_one_folder(part) || fail_errno(error, "cannot make the folder %s", part);
        *slash = '/';
    }
    return ok;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

bool folder_remove(const char *path, Error *error)
{
    if (nftw(path, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT)
        return true;
    return fail_errno(error, "cannot remove %s", path);
}
