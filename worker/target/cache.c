/* Beside an entry NAME there may be its staging folder NAME~draft, NAME~log, and the files of the
 * lease NAME~lock. Only the holder of that lease touches the other two, or removes the entry. The
 * staging folder's path is always the same, since compilers write it into what they make. */
#include "worker/target/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/lease.h"
#include "common/log.h"
#include "common/rng.h"
#include "common/tree.h"
#include "worker/target/paths.h"

enum { DAY = 24 * 60 * 60, LEFTOVER_DAYS = 1, RETRY_MICROSECONDS_MAX = 500 * 1000 };
enum { TRANSIENT_KEPT = 6 };

static const struct {
    const char *name;
    time_t days; /* how long an unused entry stays */
} SECTIONS[] = {
    [SECTION_DOWNLOADS] = {"downloads", 90}, [SECTION_COPIES] = {"copies", 2},
    [SECTION_COMPILED] = {"compiled", 30},   [SECTION_BUILDS] = {"builds", 3},
    [SECTION_FETCHED] = {"fetched", 30},     [SECTION_REPOSITORIES] = {"repositories", 90},
    [SECTION_OBJECTS] = {"objects", 30},
};

static const atomic_bool NEVER;
static _Thread_local const atomic_bool *cancelled = &NEVER;
static _Thread_local bool makes_transient;

void cache_cancel_when(const atomic_bool *flag)
{
    cancelled = flag;
}

void cache_make_transient(void)
{
    makes_transient = true;
}

bool staging_run(const Staging *staging, Subprocess *subprocess, Error *error)
{
    if (!subprocess->folder)
        subprocess->folder = staging->scratch;
    subprocess->cancelled = staging->cancelled;
    return subprocess_run(subprocess, staging->log, staging->lock, error);
}

bool staging_copy(const Staging *staging, const char *name, const char *from, Error *error)
{
    char *to = string_format("%s/%s", staging->folder, name);
    bool ok = tree_copy(from, to, error);
    free(to);
    return ok;
}

static Lease *try_lease(const char *entry)
{
    char *path = string_format("%s~lock", entry);
    Lease *lease = lease_take(path);
    free(path);
    return lease;
}

/* Returns NULL, with errno, on failure. */
static Lease *await_lease(const char *entry)
{
    Lease *lease;
    Rng jitter;
    random_bytes(&jitter, sizeof jitter);
    for (bool said = false; !(lease = try_lease(entry)) && errno == EWOULDBLOCK && !*cancelled;
         said = true) {
        if (!said)
            log_line(LOG_PROGRESS, "waiting for another process that is making %s", entry);
        usleep((useconds_t)rng_below(&jitter, RETRY_MICROSECONDS_MAX));
    }
    return lease;
}

static bool is_older(const char *path, time_t days)
{
    struct stat status;
    return lstat(path, &status) == 0 && time(NULL) - status.st_mtime > days * DAY;
}

static void clear_staging(const char *entry)
{
    Error ignored;
    char *staging = string_format("%s~draft", entry);
    folder_remove(staging, &ignored);
    free(staging);
}

/* By way of the staging folder's name, so that half an entry is never taken for a whole one. */
static void remove_whole(const char *entry, const char *path)
{
    char *staging = string_format("%s~draft", entry);
    clear_staging(entry);
    if (rename(path, staging) == 0)
        clear_staging(entry);
    free(staging);
}

static const char *suffix_of(const char *path)
{
    return strchrnul(strrchr(path, '/'), '~');
}

static Lease *try_lease_of(const char *path, char **entry)
{
    *entry = string_copy_part(path, (size_t)(suffix_of(path) - path));
    return try_lease(*entry);
}

static void prune(const char *section, time_t entry_days)
{
    char **paths = paths_like(section, "/*");
    array_each (path, paths) {
        const char *suffix = suffix_of(*path);
        bool is_leftover = strcmp(suffix, "~log") == 0 || strstr(suffix, COPY_SUFFIX);
        time_t days = is_leftover ? LEFTOVER_DAYS : entry_days;
        if ((*suffix && !is_leftover) || !is_older(*path, days))
            continue;
        char *entry;
        Lease *lease = try_lease_of(*path, &entry);
        if (lease && is_older(*path, days))
            remove_whole(entry, *path);
        lease_release(lease);
        free(entry);
    }
    strings_free(paths);
}

/* A transient entry has the sticky bit. */
static bool is_transient(const char *entry)
{
    struct stat status;
    return stat(entry, &status) == 0 && status.st_mode & S_ISVTX;
}

static void set_transient(const char *folder, bool is)
{
    struct stat status;
    if (stat(folder, &status) == 0)
        chmod(folder, (status.st_mode & ALLPERMS & ~S_ISVTX) | (is ? S_ISVTX : 0));
}

/* Entries whose names differ only in the hash after the last hyphen are of one kind. */
static bool may_be_transient(Section section, const char *name)
{
    return strchr(name, '-') &&
           (section == SECTION_COPIES || section == SECTION_COMPILED || section == SECTION_BUILDS);
}

static void prune_transient(const char *newest)
{
    AUTO_FREE char *kind = string_copy_part(newest, (size_t)(strrchr(newest, '-') + 1 - newest));
    AUTO_STRINGS char **entries = paths_like(kind, "*");
    paths_sort_newest_first(entries);
    size_t count = 0;
    array_each (entry, entries) {
        if (strpbrk(*entry + strlen(kind), "-~") || !is_transient(*entry) ||
            ++count <= TRANSIENT_KEPT)
            continue;
        Lease *lease = try_lease(*entry);
        if (lease)
            remove_whole(*entry, *entry);
        lease_release(lease);
    }
}

/* Of processes that were killed, on every section. */
static void clear_leftovers(const char *section)
{
    char *cache = string_copy_part(section, (size_t)(strrchr(section, '/') - section));
    char **leftovers = paths_like(cache, "/*/*~*");
    array_each (path, leftovers) {
        char *entry;
        Lease *lease = try_lease_of(*path, &entry);
        if (lease)
            clear_staging(entry);
        lease_release(lease);
        free(entry);
    }
    strings_free(leftovers);
    free(cache);
}

static bool fill_staging(const char *entry, const Lease *lease, EntryBuilder *make,
                         const void *context, bool becomes_entry, Error *error)
{
    char *root = string_format("%s~draft", entry);
    Staging staging = {string_format("%s/out", root), string_format("%s/scratch", root),
                       string_format("%s~log", entry), lease_descriptor(lease), cancelled};
    unlink(staging.log);
    bool ok = folder_remove(root, error) && folder_make(staging.folder, error) &&
              folder_make(staging.scratch, error) && make(&staging, context, error);
    if (ok && becomes_entry)
        ok = tree_flush(staging.folder, error) && lease_is_held(lease) &&
             (rename(staging.folder, entry) == 0 || fail_errno(error, "cannot make %s", entry));
    if (ok)
        unlink(staging.log);
    free(staging.folder);
    free(staging.scratch);
    free(staging.log);
    free(root);
    return ok;
}

/* If this process was suspended and another node took over, the staging folder is that node's now.
 */
static bool run_under_lease(const char *entry, EntryBuilder *make, const void *context, bool is_new,
                            Error *error)
{
    bool ok = false;
    for (bool has_held = false; !ok && !has_held;) {
        Lease *lease = await_lease(entry);
        if (!lease)
            return fail_errno(error, "cannot lock %s in the cache ($XDG_CACHE_HOME)", entry);
        ok = (is_new && file_exists(entry)) ||
             fill_staging(entry, lease, make, context, is_new, error);
        has_held = lease_is_held(lease);
        if (has_held)
            clear_staging(entry);
        lease_release(lease);
    }
    return ok;
}

static bool make_section(const char *folder, Error *error)
{
    return folder_make(folder, error) ||
           fail_within(error, "set XDG_CACHE_HOME to a folder that you can write");
}

char *cache_obtain(Section section, const char *name, EntryBuilder *make, const void *context,
                   Error *error)
{
    char *folder = paths_cache(SECTIONS[section].name, error);
    if (!folder)
        return NULL;
    char *entry = string_format("%s/%s", folder, name);
    clear_leftovers(folder);
    bool held = file_exists(entry);
    if (held ||
        (make_section(folder, error) && run_under_lease(entry, make, context, true, error))) {
        utimensat(AT_FDCWD, entry, NULL, 0);
        if (!held && makes_transient && may_be_transient(section, name)) {
            set_transient(entry, true);
            prune_transient(entry);
        } else if (!makes_transient && is_transient(entry)) {
            set_transient(entry, false);
        }
        if (!held)
            prune(folder, SECTIONS[section].days);
    } else {
        free(entry);
        entry = NULL;
    }
    free(folder);
    return entry;
}

bool cache_update(const char *entry, EntryBuilder *update, const void *context, Error *error)
{
    return run_under_lease(entry, update, context, false, error);
}

void cache_discard(const char *entry)
{
    Lease *lease = await_lease(entry);
    if (lease)
        remove_whole(entry, entry);
    lease_release(lease);
}

bool cache_holds(Section section, const char *name)
{
    Error ignored;
    char *folder = paths_cache(SECTIONS[section].name, &ignored);
    bool held = folder && path_exists("%s/%s", folder, name);
    free(folder);
    return held;
}
