#include "master/store/upgraded.h"

#include <pthread.h>
#include <sys/stat.h>

#include "common/containers.h"
#include "master/store/migration.h"
#include "master/store/schema.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Store **idle_copies; /* at most one of each path */

static char *stamp_of(const char *path)
{
    static const char *const suffixes[] = {"", "-wal"};
    Buffer stamp = {0};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        char *file = string_format("%s%s", path, suffixes[i]);
        struct stat status = {0};
        stat(file, &status);
        buffer_printf(&stamp, "%ju %jd %jd.%ld ", (uintmax_t)status.st_ino,
                      (intmax_t)status.st_size, (intmax_t)status.st_mtim.tv_sec,
                      status.st_mtim.tv_nsec);
        free(file);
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

Store *upgraded_open(Store *original, Error *error)
{
    char *stamp = stamp_of(original->path);
    Store *copy = exchange_idle(original->path, NULL);
    if (copy && strcmp(copy->original_stamp, stamp) == 0) {
        free(stamp);
        return copy;
    }
    database_close(copy);
    copy = make_copy(original, error);
    if (copy)
        copy->original_stamp = stamp;
    else
        free(stamp);
    return copy;
}

void upgraded_close(Store *copy)
{
    store_roll_back(copy);
    database_close(exchange_idle(copy->path, copy));
}
