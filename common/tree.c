#include "common/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/hash.h"

enum { HASH_STEP = 64 * 1024, COPY_STEP = 64 * 1024 * 1024 };

bool path_exists(const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    return file_exists(path);
}

bool path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

const char *path_below(const char *path, const char *folder)
{
    size_t size = strlen(folder);
    return path && strncmp(path, folder, size) == 0 && path[size] == '/' ? path + size + 1 : NULL;
}

/* `name` is empty for the root, and otherwise starts with a slash. */
typedef bool Visitor(const char *path, const char *name, const struct stat *status, void *context,
                     Error *error);

/* Unlike nftw(), this goes in the same order on every file system. */
static bool walk(const char *path, size_t root_size, Visitor *visit, void *context, Error *error)
{
    struct stat status;
    if ((path[root_size] ? lstat(path, &status) : stat(path, &status)) != 0)
        return fail_errno(error, "cannot read %s", path);
    AUTO_STRINGS char **names = NULL;
    bool ok = visit(path, path + root_size, &status, context, error) &&
              (!S_ISDIR(status.st_mode) || folder_list(path, &names) ||
               fail_errno(error, "cannot read %s", path));
    for (size_t i = 0; ok && i < arrlenu(names); i++) {
        AUTO_FREE char *child = string_format("%s/%s", path, names[i]);
        ok = walk(child, root_size, visit, context, error);
    }
    return ok;
}

static bool read_link(const char *path, char destination[PATH_MAX], Error *error)
{
    ssize_t size = readlink(path, destination, PATH_MAX - 1);
    destination[MAX(size, 0)] = '\0';
    return size >= 0 || fail_errno(error, "cannot read %s", path);
}

static bool hash_file(const char *path, uint64_t *hash, Error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return fail_errno(error, "cannot read %s", path);
    char bytes[HASH_STEP];
    size_t size;
    do {
        size = fread(bytes, 1, sizeof bytes, file);
        *hash = XXH3_64bits_withSeed(bytes, size, *hash);
    } while (size == sizeof bytes);
    bool ok = !ferror(file) || fail_errno(error, "cannot read %s", path);
    fclose(file);
    return ok;
}

typedef struct {
    const char *skipped;
    uint64_t hash;
} Hashing;

static bool hash_entry(const char *path, const char *name, const struct stat *status, void *context,
                       Error *error)
{
    Hashing *hashing = context;
    if (*name && hashing->skipped && fnmatch(hashing->skipped, name + 1, FNM_EXTMATCH) == 0)
        return true;
    hashing->hash = hash_string(hashing->hash, name);
    if (S_ISREG(status->st_mode)) {
        hashing->hash = hash_string(hashing->hash, status->st_mode & S_IXUSR ? "program" : "file");
        return hash_file(path, &hashing->hash, error);
    }
    char destination[PATH_MAX] = "";
    bool ok = !S_ISLNK(status->st_mode) || read_link(path, destination, error);
    hashing->hash = hash_string(hashing->hash, destination);
    return ok;
}

bool tree_hash(const char *path, const char *skipped, uint64_t *hash, Error *error)
{
    Hashing hashing = {skipped, *hash};
    bool ok = walk(path, strlen(path), hash_entry, &hashing, error);
    *hash = hashing.hash;
    return ok;
}

static bool send_all(int from, int to)
{
    for (;;) {
        ssize_t sent = TEMP_FAILURE_RETRY(sendfile(to, from, NULL, COPY_STEP));
        if (sent <= 0)
            return sent == 0;
    }
}

static bool copy_file(const char *from, const char *to, const struct stat *status, Error *error)
{
    AUTO_CLOSE int input = open(from, O_RDONLY | O_CLOEXEC);
    if (input < 0)
        return fail_errno(error, "cannot read %s", from);
    mode_t mode = status->st_mode & S_IXUSR ? 0777 : 0666;
    AUTO_CLOSE int output = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
    struct timespec times[] = {status->st_atim, status->st_mtim};
    return (output >= 0 && send_all(input, output) && futimens(output, times) == 0) ||
           fail_errno(error, "cannot write %s", to);
}

static bool copy_link(const char *from, const char *to, Error *error)
{
    char destination[PATH_MAX];
    return read_link(from, destination, error) &&
           (symlink(destination, to) == 0 || fail_errno(error, "cannot write %s", to));
}

static bool copy_entry(const char *path, const char *name, const struct stat *status, void *root,
                       Error *error)
{
    AUTO_FREE char *to = string_format("%s%s", (const char *)root, name);
    if (S_ISDIR(status->st_mode))
        return folder_make(to, error);
    if (S_ISLNK(status->st_mode))
        return copy_link(path, to, error);
    return !S_ISREG(status->st_mode) || copy_file(path, to, status, error);
}

bool tree_copy(const char *from, const char *to, Error *error)
{
    return walk(from, strlen(from), copy_entry, (void *)to, error);
}

static bool flush_entry(const char *path, const char *name, const struct stat *status,
                        void *context, Error *error)
{
    (void)name, (void)context;
    if (!S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode))
        return true;
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    return (descriptor >= 0 && (fsync(descriptor) == 0 || errno == EINVAL)) ||
           fail_errno(error, "cannot write %s", path);
}

bool tree_flush(const char *path, Error *error)
{
    return walk(path, strlen(path), flush_entry, NULL, error);
}
