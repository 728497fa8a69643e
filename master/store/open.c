/* Making a store's file, and opening one. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/log.h"
#include "common/rng.h"
#include "master/store/schema.h"

enum { APPLICATION_ID = 0x53706563 /* "Spec" */ };

/* A larger store would take too long to examine at every start; its damage shows when it is met. */
enum { EXAMINED_SIZE_MAX = 256 * 1024 * 1024 };

static bool fill_new_store(Store *store, const BuildFacts *build, Error *error)
{
    Stats stats = {.progress.edges_total = build->edge_count};
    random_bytes(&stats.identity, sizeof stats.identity);
    random_bytes(&stats.epoch, sizeof stats.epoch);
    /* A new file that is cut short is thrown away, so it needs no journal. */
    database_script(store, "PRAGMA journal_mode = MEMORY");
    if (!store_migrate(store, MIGRATIONS, SCHEMA_VERSION, error))
        return false;
    AUTO_FREE char *mark = string_format("PRAGMA application_id = %d", APPLICATION_ID);
    store_begin(store);
    database_script(store, mark);
    store_write_build(store, build);
    store_write_stats(store, &stats);
    return store_commit(store, error);
}

/* SQLite would play the log of a deleted store into the new one. */
static void remove_log(const char *path)
{
    static const char *const suffixes[] = {"-wal", "-shm"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        AUTO_FREE char *log = string_format("%s%s", path, suffixes[i]);
        unlink(log);
    }
}

bool store_create(const char *path, const BuildFacts *build, Error *error)
{
    if (file_exists(path))
        return fail(error, "%s exists already", path);
    remove_log(path);
    AUTO_FREE char *staged = string_format("%s.draft", path);
    /* Crash scripts are undisclosed bugs, so the file is its owner's alone. */
    Store *store = file_write(staged, "", 0, 0600, error)
                       ? database_open(staged, SQLITE_OPEN_READWRITE, error)
                       : NULL;
    bool ok = store && fill_new_store(store, build, error);
    store_close(store);
    ok = ok && file_rename(staged, path, error);
    if (!ok)
        unlink(staged);
    return ok;
}

static bool check_version(Store *store, Error *error)
{
    uint64_t application = query_number(store, "PRAGMA application_id", NULL);
    int version = (int)query_number(store, "PRAGMA user_version", NULL);
    if (!database_check(store, error))
        return false;
    if (application != APPLICATION_ID)
        return fail(error, "%s is not a campaign of Specular's", store->path);
    if (version < 1 || version > SCHEMA_VERSION)
        return fail(error, "%s has schema version %d, and this release reads %d; upgrade Specular",
                    store->path, version, SCHEMA_VERSION);
    return true;
}

static bool examine(Store *store, Error *error)
{
    uint64_t size = query_number(store, "PRAGMA page_count", NULL) *
                    query_number(store, "PRAGMA page_size", NULL);
    return size > EXAMINED_SIZE_MAX || database_examine(store, "PRAGMA quick_check(1)", error);
}

static bool prepare_to_write(Store *store, Error *error)
{
    if (!examine(store, error))
        return false;
    database_fold_log_on_close(store, true);
    /* With the log's files left in place, a stopped campaign can be read in a read-only folder. */
    int persist = true;
    sqlite3_file_control(store->connection, "main", SQLITE_FCNTL_PERSIST_WAL, &persist);
    database_script(store, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                           "PRAGMA journal_size_limit = 16777216; PRAGMA cache_size = -32768;"
                           "PRAGMA temp_store = MEMORY");
    return store_migrate(store, MIGRATIONS, SCHEMA_VERSION, error);
}

/* A store of an earlier version is read through a copy that has been upgraded: a temporary file of
 * SQLite's, which has no name and ends with the process. The API opens a store for each request, so
 * a copy serves again until its original changes. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Store **idle_copies; /* at most one of each path */

static char *stamp_of(const char *path)
{
    static const char *const suffixes[] = {"", "-wal"};
    Buffer stamp = {0};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        AUTO_FREE char *file = string_format("%s%s", path, suffixes[i]);
        struct stat status = {0};
        stat(file, &status);
        buffer_printf(&stamp, "%ju %jd %jd.%ld ", (uintmax_t)status.st_ino,
                      (intmax_t)status.st_size, (intmax_t)status.st_mtim.tv_sec,
                      status.st_mtim.tv_nsec);
    }
    return buffer_take(&stamp);
}

/* Takes the path's idle copy, or NULL, and leaves `other` in its place unless that is NULL. */
static Store *exchange_idle(const char *path, Store *other)
{
    Store *copy = NULL;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; !copy && i < arrlenu(idle_copies); i++) {
        if (strcmp(idle_copies[i]->path, path) == 0) {
            copy = idle_copies[i];
            arrdelswap(idle_copies, i);
        }
    }
    if (other)
        arrput(idle_copies, other);
    pthread_mutex_unlock(&lock);
    return copy;
}

static bool copy_pages(Store *original, Store *copy, Error *error)
{
    sqlite3_backup *backup =
        sqlite3_backup_init(copy->connection, "main", original->connection, "main");
    int result = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(copy->connection);
    sqlite3_backup_finish(backup);
    return result == SQLITE_DONE || fail(error, "%s", sqlite3_errstr(result));
}

static Store *make_copy(Store *original, Error *error)
{
    Store *copy = database_open("", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, error);
    if (copy) {
        free(copy->path);
        copy->path = string_copy(original->path);
    }
    if (copy && copy_pages(original, copy, error) &&
        store_migrate(copy, MIGRATIONS, SCHEMA_VERSION, error))
        return copy;
    database_close(copy);
    fail_within(error, "%s is of an earlier release, and no upgraded copy can be made in $TMPDIR",
                original->path);
    return NULL;
}

static Store *open_upgraded_copy(Store *original, Error *error)
{
    AUTO_FREE char *stamp = stamp_of(original->path);
    Store *copy = exchange_idle(original->path, NULL);
    if (copy && strcmp(copy->original_stamp, stamp) == 0)
        return copy;
    database_close(copy);
    copy = make_copy(original, error);
    if (copy)
        copy->original_stamp = string_copy(stamp);
    return copy;
}

Store *store_open(const char *path, StoreAccess access, Error *error)
{
    int flags = access == STORE_WRITE ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;
    Store *store = database_open(path, flags, error);
    if (store)
        database_fold_log_on_close(store, false);
    if (!store || !check_version(store, error) ||
        (access == STORE_WRITE && !prepare_to_write(store, error))) {
        database_close(store);
        return NULL;
    }
    if (access != STORE_READ || query_number(store, "PRAGMA user_version", NULL) == SCHEMA_VERSION)
        return store;
    Store *copy = open_upgraded_copy(store, error);
    database_close(store);
    return copy;
}

/* A server opens a store for each request, and must not say this each time. */
static void warn_of_garbled(Store *store)
{
    static _Atomic uint64_t last_warned;
    uint64_t path = hash_string(0, store->path);
    if (atomic_exchange(&last_warned, path) != path)
        log_line(LOG_WARNING,
                 "%s has a garbled record, which is left out; its master mends it or sets it aside",
                 store->path);
    store->met_garbled = false;
}

void store_close(Store *store)
{
    if (store && store->met_garbled)
        warn_of_garbled(store);
    if (store && store->original_stamp) {
        store_roll_back(store);
        store = exchange_idle(store->path, store);
    }
    database_close(store);
}

bool store_fold_log(const char *path, Error *error)
{
    Store *store = database_open(path, SQLITE_OPEN_READWRITE, error);
    if (!store)
        return false;
    database_fold_log_on_close(store, false);
    bool is_in_use = query_number(store, "PRAGMA wal_checkpoint(TRUNCATE)", NULL);
    bool ok = (database_check(store, error) || store->damaged) &&
              (!is_in_use || fail(error, "another process is reading %s", path));
    database_close(store);
    return ok;
}
