/* SQLite without its ceremony. Private to the store. The first failure sticks: every later query
 * does nothing and gives no rows, until database_check() reports it. */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

#include "master/store/store.h"

enum { BUSY_MILLISECONDS = 5000 };

/* SQL, of a row of `crashes` or `bugs`. */
#define CRASH_IS_OPEN "(state IN ('new', 'reported') OR came_back)"
/* SQL, of a row of `crashes`: two different values come before a value against an error. */
#define WRONG_RESULT_RANK                                                                          \
    "CASE WHEN title LIKE 'unexpected_error %' THEN 1 WHEN title LIKE 'missing_error %' THEN 2"    \
    " WHEN title LIKE 'wrong_error %' THEN 3 ELSE 0 END"

typedef struct {
    const char *key; /* the SQL, by its address */
    sqlite3_stmt *value;
} Prepared;

struct Store {
    sqlite3 *connection;
    char *path;
    Prepared *prepared; /* a hash map */
    bool failed, damaged;
    Error failure;
    bool met_garbled;
    bool is_regrouped;    /* since the bugs were last counted */
    char *original_stamp; /* of an upgraded copy: the state of the files that it was made from */
};

/* Unsigned numbers are stored by their bits. Text and bytes must outlive the query. */
typedef struct {
    int type;
    uint64_t number; /* or the size of a blob */
    const char *bytes;
} Value;

#define NUMBER(value) ((Value){SQLITE_INTEGER, (uint64_t)(value), NULL})
#define TEXT(string) ((Value){SQLITE_TEXT, 0, string})
#define BLOB(buffer) ((Value){SQLITE_BLOB, (buffer)->size, buffer_string(buffer)})
#define VALUES(...) ((const Value[]){__VA_ARGS__, {0}})

typedef struct {
    Store *store;
    sqlite3_stmt *statement;
} Rows;

Store *database_open(const char *path, int flags, Error *error);
void database_close(Store *store);
/* Reports the failure that stuck, if any, and clears it. Damage sticks for good, since every
 * further write could spread it. */
bool database_check(Store *store, Error *error);
void database_fail(Store *store, const char *cause);
/* Runs one of SQLite's checks, which must be a string constant. */
bool database_examine(Store *store, const char *pragma, Error *error);
/* It does by default. A file that is refused must not be written to even by that. */
void database_fold_log_on_close(Store *store, bool folds);
/* Runs several statements, and ignores their rows. */
void database_script(Store *store, const char *sql);

/* `sql` is a string constant; `values` are VALUES(...) or NULL. Read the rows to their end, or
 * call rows_end(). */
Rows query(Store *store, const char *sql, const Value *values);
/* Returns how many rows changed. */
int execute(Store *store, const char *sql, const Value *values);
/* The first column of the first row, or 0. */
uint64_t query_number(Store *store, const char *sql, const Value *values);
/* The first column of every row, as a growable array. */
uint64_t *query_numbers(Store *store, const char *sql);

bool rows_next(Rows *rows);
void rows_end(Rows *rows);
/* Text and bytes live until the next row. */
uint64_t row_number(const Rows *rows, int column);
const char *row_text(const Rows *rows, int column);
Text row_bytes(const Rows *rows, int column);
/* From this column on, the row has those of the table `build`. For the caller to free. */
BuildFacts row_build(const Rows *rows, int column);
/* For the caller to free. If the record is garbled it returns false, and the row is to be passed
 * over. */
bool row_record(Rows *rows, int column, RecordKind kind, Record *record);
/* The reverse, for the caller to free. A record that is out of bounds fails the transaction. */
Buffer database_pack(Store *store, const Record *record);
