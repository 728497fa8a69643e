#include "master/store/maintenance.h"

#include <sys/stat.h>

#include "common/containers.h"
#include "common/files.h"
#include "master/store/database.h"

enum {
    /* Two points lie at least this part of their distance from either end apart. */
    POINT_DISTANCE_PARTS = 200,
    FORGOTTEN_AT_ONCE = 5000,
    LOG_SIZE_MAX = 64 * 1024 * 1024,
    LOG_SIZE_URGENT = 1024 * 1024 * 1024,
    URGENT_MILLISECONDS = 250,
};

void store_thin_timeline(Store *store, uint64_t second)
{
    AUTO_ARRAY uint64_t *dropped = NULL;
    uint64_t last_kept = 0;
    Rows rows = query(store, "SELECT second FROM timeline WHERE second < ? ORDER BY second",
                      VALUES(NUMBER(second)));
    while (rows_next(&rows)) {
        uint64_t point = row_number(&rows, 0);
        if (point - last_kept < MIN(point, second - point) / POINT_DISTANCE_PARTS)
            arrput(dropped, point);
        else
            last_kept = point;
    }
    array_each (point, dropped)
        execute(store, "DELETE FROM timeline WHERE second = ?", VALUES(NUMBER(*point)));
}

void store_forget_workers(Store *store, uint64_t kept)
{
    uint64_t until = 0;
    Rows rows = query(store,
                      "DELETE FROM workers WHERE id IN (SELECT id FROM workers WHERE heard IS NULL"
                      " ORDER BY seen DESC LIMIT ? OFFSET ?) RETURNING seen",
                      VALUES(NUMBER(FORGOTTEN_AT_ONCE), NUMBER(kept)));
    while (rows_next(&rows))
        until = MAX(until, row_number(&rows, 0) + 1);
    execute(store,
            "INSERT INTO figures VALUES ('forgotten_until', ?1)"
            " ON CONFLICT DO UPDATE SET value = ?1 WHERE value < ?1",
            VALUES(NUMBER(until)));
}

bool store_forgot_workers_since(Store *store, uint64_t microseconds)
{
    return microseconds <
           query_number(store, "SELECT value FROM figures WHERE name = 'forgotten_until'", NULL);
}

void store_trim_log(Store *store, bool may_wait)
{
    AUTO_FREE char *log = string_format("%s-wal", store->path);
    struct stat status;
    if (!store->damaged && stat(log, &status) == 0 && status.st_size > LOG_SIZE_MAX) {
        bool waits = may_wait && status.st_size > LOG_SIZE_URGENT;
        sqlite3_busy_timeout(store->connection, waits ? URGENT_MILLISECONDS : 0);
        sqlite3_wal_checkpoint_v2(store->connection, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
        sqlite3_busy_timeout(store->connection, BUSY_MILLISECONDS);
    }
}

bool store_verify(Store *store, Error *error)
{
    return database_examine(store, "PRAGMA integrity_check(1)", error);
}

bool store_copy(Store *store, const char *path, Error *error)
{
    if (!file_write(path, "", 0, 0600, error))
        return false;
    execute(store, "VACUUM INTO ?", VALUES(TEXT(path)));
    return database_check(store, error);
}

bool store_belongs_to_ci(Store *store)
{
    return query_number(store, "SELECT value FROM figures WHERE name = 'belongs_to_ci'", NULL);
}

bool store_give_to_ci(Store *store, Error *error)
{
    store_begin(store);
    execute(store, "REPLACE INTO figures VALUES ('belongs_to_ci', 1)", NULL);
    return store_commit(store, error);
}
