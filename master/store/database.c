#include "master/store/database.h"

#include "common/containers.h"

void database_fail(Store *store, const char *cause)
{
    if (!store->failed)
        fail(&store->failure, "%s: %s", store->path, cause);
    store->failed = true;
}

static void fail_damaged(Store *store, const char *cause)
{
    AUTO_FREE char *advice =
        string_format("it is damaged (%.200s); 'specular restore' a backup", cause);
    database_fail(store, advice);
    store->damaged = true;
    database_fold_log_on_close(store, false);
}

static bool succeeded(Store *store, int result)
{
    if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB)
        fail_damaged(store, sqlite3_errmsg(store->connection));
    else if (result != SQLITE_OK && result != SQLITE_ROW && result != SQLITE_DONE)
        database_fail(store, sqlite3_errmsg(store->connection));
    return !store->failed;
}

const char *store_file(const Store *store)
{
    return store->path;
}

bool store_is_damaged(const Store *store)
{
    return store->damaged;
}

void database_fold_log_on_close(Store *store, bool folds)
{
    sqlite3_db_config(store->connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !folds, NULL);
}

bool database_examine(Store *store, const char *pragma, Error *error)
{
    Rows rows = query(store, pragma, NULL);
    if (rows_next(&rows) && strcmp(row_text(&rows, 0), "ok") != 0) {
        const char *finding = row_text(&rows, 0), *last_line = strrchr(finding, '\n');
        fail_damaged(store, last_line ? last_line + 1 : finding);
    }
    rows_end(&rows);
    return database_check(store, error);
}

bool database_check(Store *store, Error *error)
{
    if (!store->failed)
        return true;
    store->failed = store->damaged;
    *error = store->failure;
    return false;
}

Store *database_open(const char *path, int flags, Error *error)
{
    Store *store = allocate(sizeof *store);
    store->path = string_copy(path);
    if (sqlite3_open_v2(path, &store->connection, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
        int number = sqlite3_system_errno(store->connection);
        fail(error, "%s: %s", path, number ? strerror(number) : sqlite3_errmsg(store->connection));
        database_close(store);
        return NULL;
    }
    sqlite3_busy_timeout(store->connection, BUSY_MILLISECONDS);
    return store;
}

void database_close(Store *store)
{
    if (!store)
        return;
    for (ptrdiff_t i = 0; i < hmlen(store->prepared); i++)
        sqlite3_finalize(store->prepared[i].value);
    hmfree(store->prepared);
    sqlite3_close(store->connection);
    free(store->original_stamp);
    free(store->path);
    free(store);
}

void database_script(Store *store, const char *sql)
{
    if (!store->failed)
        succeeded(store, sqlite3_exec(store->connection, sql, NULL, NULL, NULL));
}

static sqlite3_stmt *prepare(Store *store, const char *sql)
{
    sqlite3_stmt *statement = hmget(store->prepared, sql);
    if (!statement &&
        succeeded(store, sqlite3_prepare_v2(store->connection, sql, -1, &statement, NULL)))
        hmput(store->prepared, sql, statement);
    return statement;
}

static int bind_value(sqlite3_stmt *statement, int place, const Value *value)
{
    if (value->type == SQLITE_INTEGER)
        return sqlite3_bind_int64(statement, place, (int64_t)value->number);
    if (value->type == SQLITE_TEXT)
        return sqlite3_bind_text(statement, place, value->bytes, -1, SQLITE_STATIC);
    return sqlite3_bind_blob64(statement, place, value->bytes, value->number, SQLITE_STATIC);
}

Rows query(Store *store, const char *sql, const Value *values)
{
    Rows rows = {store, store->failed ? NULL : prepare(store, sql)};
    for (int i = 0; rows.statement && values && values[i].type; i++)
        succeeded(store, bind_value(rows.statement, i + 1, &values[i]));
    return rows;
}

bool rows_next(Rows *rows)
{
    if (rows->statement && !rows->store->failed) {
        int result = sqlite3_step(rows->statement);
        if (succeeded(rows->store, result) && result == SQLITE_ROW)
            return true;
    }
    rows_end(rows);
    return false;
}

void rows_end(Rows *rows)
{
    sqlite3_reset(rows->statement);
    rows->statement = NULL;
}

int execute(Store *store, const char *sql, const Value *values)
{
    Rows rows = query(store, sql, values);
    rows_next(&rows);
    rows_end(&rows);
    return store->failed ? 0 : sqlite3_changes(store->connection);
}

uint64_t query_number(Store *store, const char *sql, const Value *values)
{
    Rows rows = query(store, sql, values);
    uint64_t number = rows_next(&rows) ? row_number(&rows, 0) : 0;
    rows_end(&rows);
    return number;
}

uint64_t *query_numbers(Store *store, const char *sql)
{
    uint64_t *numbers = NULL;
    for (Rows rows = query(store, sql, NULL); rows_next(&rows);)
        arrput(numbers, row_number(&rows, 0));
    return numbers;
}

uint64_t row_number(const Rows *rows, int column)
{
    return (uint64_t)sqlite3_column_int64(rows->statement, column);
}

const char *row_text(const Rows *rows, int column)
{
    const char *text = (const char *)sqlite3_column_text(rows->statement, column);
    return text ? text : "";
}

Text row_bytes(const Rows *rows, int column)
{
    const char *bytes = sqlite3_column_blob(rows->statement, column);
    return (Text){bytes, (size_t)sqlite3_column_bytes(rows->statement, column)};
}

bool row_record(Rows *rows, int column, RecordKind kind, Record *record)
{
    Error error;
    Text packed = row_bytes(rows, column);
    MsgpackReader bytes = {(const uint8_t *)packed.bytes, packed.size};
    if (record_unpack(&bytes, record, &error) && record->kind == kind && bytes.left == 0)
        return true;
    record_free(record);
    rows->store->met_garbled = true;
    return false;
}

Buffer database_pack(Store *store, const Record *record)
{
    Buffer packed = {0};
    Error error;
    if (!record_pack(record, &packed, &error))
        database_fail(store, error.message);
    return packed;
}
