/* Beside an entry NAME there may be NAME~lock, NAME~draft and NAME~log. Only the holder of the lock
 * touches the other two, or removes the entry. */
#include "worker/target/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/log.h"
#include "worker/target/places.h"
#include "worker/target/tree.h"
#include "worker/target/words.h"

enum { DAY = 24 * 60 * 60, LEFTOVER_DAYS = 1 };

static const struct {
    const char *name;
    time_t days; /* how long an unused entry stays */
} SHELVES[] = {
    [SHELF_DOWNLOADS] = {"downloads", 90}, [SHELF_COPIES] = {"copies", 2},
    [SHELF_COMPILED] = {"compiled", 30},   [SHELF_BUILDS] = {"builds", 3},
    [SHELF_FETCHED] = {"fetched", 30},
};

static bool is_file_at(int descriptor, const char *path)
{
    struct stat opened;
    struct stat named;
    return fstat(descriptor, &opened) == 0 && stat(path, &named) == 0 &&
           opened.st_ino == named.st_ino;
}

/* Returns -1, with errno, on failure. A holder removes the file, so the next must open it anew. */
static int lock_entry(const char *entry, int flags)
{
    char *path = string_format("%s~lock", entry);
    int lock;
    while ((lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)) >= 0) {
        bool held = TEMP_FAILURE_RETRY(flock(lock, LOCK_EX | flags)) == 0;
        if (held && is_file_at(lock, path))
            break;
        close(lock);
        if (!held) {
            lock = -1;
            break;
        }
    }
    free(path);
    return lock;
}

static void unlock_entry(const char *entry, int lock)
{
    char *path = string_format("%s~lock", entry);
    unlink(path);
    free(path);
    close(lock);
}

static bool is_older(const char *path, time_t days)
{
    struct stat status;
    return lstat(path, &status) == 0 && time(NULL) - status.st_mtime > days * DAY;
}

static void prune_one(const char *path, time_t entry_days)
{
    const char *suffix = strchrnul(strrchr(path, '/'), '~');
    time_t days = *suffix ? LEFTOVER_DAYS : entry_days;
    if (!is_older(path, days))
        return;
    char *entry = string_copy_part(path, (size_t)(suffix - path));
    char *draft = string_format("%s~draft", entry);
    int lock = lock_entry(entry, LOCK_NB);
    if (lock >= 0) {
        /* By way of the draft's name, so that half an entry is never taken for a whole one. */
        Error ignored;
        folder_remove(draft, &ignored);
        if (strcmp(suffix, "~lock") != 0 && is_older(path, days) && rename(path, draft) == 0)
            folder_remove(draft, &ignored);
        unlock_entry(entry, lock);
    }
    free(draft);
    free(entry);
}

static void prune(const char *shelf, time_t days)
{
    char **paths = NULL;
    words_from_folder(&paths, shelf, "*");
    array_each (path, paths)
        prune_one(*path, days);
    strings_free(paths);
}

static bool make_entry(const char *entry, int lock, Maker *make, const void *context, Error *error)
{
    char *root = string_format("%s~draft", entry);
    Draft draft = {string_format("%s/out", root), string_format("%s/scratch", root),
                   string_format("%s~log", entry), lock};
    unlink(draft.log);
    bool ok = folder_remove(root, error) && folder_make(draft.folder, error) &&
              folder_make(draft.scratch, error) && make(&draft, context, error) &&
              tree_flush(draft.folder, error) &&
              (rename(draft.folder, entry) == 0 || fail_errno(error, "cannot make %s", entry));
    if (ok)
        unlink(draft.log);
    Error ignored;
    folder_remove(root, &ignored);
    free(draft.folder);
    free(draft.scratch);
    free(draft.log);
    free(root);
    return ok;
}

static bool make_once(const char *entry, Maker *make, const void *context, Error *error)
{
    int lock = lock_entry(entry, LOCK_NB);
    if (lock < 0 && errno == EWOULDBLOCK) {
        log_line(LOG_PROGRESS, "waiting for another process that is making %s", entry);
        lock = lock_entry(entry, 0);
    }
    if (lock < 0)
        return fail_errno(error, "cannot lock %s in the cache ($XDG_CACHE_HOME)", entry);
    bool ok = file_exists(entry) || make_entry(entry, lock, make, context, error);
    unlock_entry(entry, lock);
    return ok;
}

static bool make_shelf(const char *folder, Error *error)
{
    return folder_make(folder, error) ||
           fail_within(error, "set XDG_CACHE_HOME to a folder that you can write");
}

char *cache_obtain(Shelf shelf, const char *name, Maker *make, const void *context, Error *error)
{
    char *folder = places_cache(SHELVES[shelf].name, error);
    if (!folder)
        return NULL;
    char *entry = string_format("%s/%s", folder, name);
    bool held = file_exists(entry);
    if (held || (make_shelf(folder, error) && make_once(entry, make, context, error))) {
        utimensat(AT_FDCWD, entry, NULL, 0);
        if (!held)
            prune(folder, SHELVES[shelf].days);
    } else {
        free(entry);
        entry = NULL;
    }
    free(folder);
    return entry;
}

void cache_discard(const char *entry)
{
    int lock = lock_entry(entry, 0);
    if (lock < 0)
        return;
    Error ignored;
    folder_remove(entry, &ignored);
    unlock_entry(entry, lock);
}

bool cache_holds(Shelf shelf, const char *name)
{
    Error ignored;
    char *folder = places_cache(SHELVES[shelf].name, &ignored);
    bool held = folder && path_exists("%s/%s", folder, name);
    free(folder);
    return held;
}
