#include "master/store/paging.h"

#include <inttypes.h>

#include "common/containers.h"
#include "master/store/database.h"

/* For a LIMIT, SQLite keeps the best rows so far in a tree. Beyond this many, sorting all is
 * faster. */
enum { RANKED_ROWS_MAX = 5000 };

typedef struct {
    Buffer sql;
    Value values[FILTERS_MAX + 1];
} Conditions;

static void write_conditions(const Selection *selection, Conditions *conditions)
{
    size_t count = 0;
    for (size_t i = 0; i < FILTERS_MAX; i++) {
        const Filter *filter = &selection->list_query->filters[i];
        FilterValue value = selection->values[i];
        if (!value.given)
            continue;
        buffer_printf(&conditions->sql, " %s (%s)", count > 0 ? "AND" : "WHERE", filter->condition);
        conditions->values[count++] = value.text ? TEXT(value.text) : NUMBER(value.number);
    }
}

/* Returns the first column of `limit` rows, after `skipped` others. Statements are cached by the
 * address of their SQL, which will soon hold something else, so this one is taken out of the cache
 * again. */
static char **query_once(Store *store, const Buffer *sql, const Value *values, uint64_t skipped,
                         uint64_t limit)
{
    char **column = NULL;
    const char *address = sql->data;
    Rows rows = query(store, address, values);
    sqlite3_stmt *statement = rows.statement;
    for (uint64_t row = 0; row < skipped + limit && rows_next(&rows); row++)
        if (row >= skipped)
            arrput(column, string_copy(row_text(&rows, 0)));
    (void)hmdel(store->prepared, address);
    sqlite3_finalize(statement);
    return column;
}

static uint64_t count_all(Store *store, const ListQuery *list_query, const Conditions *conditions)
{
    AUTO_BUFFER Buffer sql = {0};
    if (list_query->count)
        buffer_add_string(&sql, list_query->count);
    else
        buffer_printf(&sql, "SELECT count(*) FROM %s", list_query->from);
    buffer_add_string(&sql, buffer_string(&conditions->sql));
    AUTO_STRINGS char **column = query_once(store, &sql, conditions->values, 0, 1);
    return column ? strtoull(column[0], NULL, 10) : 0;
}

char **store_select(Store *store, const Selection *selection, uint64_t *total)
{
    const ListQuery *list_query = selection->list_query;
    define_search_functions(store);
    Conditions conditions = {0};
    write_conditions(selection, &conditions);
    AUTO_BUFFER Buffer sql = {0};
    buffer_printf(&sql, "SELECT %s FROM %s%s ORDER BY", list_query->key, list_query->from,
                  buffer_string(&conditions.sql));
    for (size_t i = 0; i < SORT_TERMS_MAX && selection->sort->terms[i]; i++)
        buffer_printf(&sql, "%s %s %s", i > 0 ? "," : "", selection->sort->terms[i],
                      selection->descending ? "DESC" : "ASC");
    bool sorts_all = list_query->has_no_index && selection->offset > RANKED_ROWS_MAX;
    if (!sorts_all)
        buffer_printf(&sql, " LIMIT %" PRIu64 " OFFSET %" PRIu64, selection->limit,
                      selection->offset);
    char **keys = query_once(store, &sql, conditions.values, sorts_all ? selection->offset : 0,
                             selection->limit);

    bool is_last = arrlenu(keys) < selection->limit && (keys || selection->offset == 0);
    *total =
        is_last ? selection->offset + arrlenu(keys) : count_all(store, list_query, &conditions);
    buffer_free(&conditions.sql);
    return keys;
}

static Cell read_cell(const Rows *rows, int column)
{
    Cell cell = {CELL_EMPTY, text_of(sqlite3_column_name(rows->statement, column))};
    int type = sqlite3_column_type(rows->statement, column);
    if (cell.name.bytes[cell.name.size - 1] == '?') {
        cell.name.size--;
        cell.kind = CELL_SWITCH;
        cell.number = row_number(rows, column);
    } else if (type == SQLITE_INTEGER) {
        cell.kind = CELL_NUMBER;
        cell.number = row_number(rows, column);
    } else if (type != SQLITE_NULL) {
        cell.kind = CELL_TEXT;
        cell.text = row_bytes(rows, column);
    }
    return cell;
}

void store_each_cell(Store *store, const ListQuery *list_query, const char *key, CellVisitor *visit,
                     void *context)
{
    Rows rows = query(store, list_query->row, VALUES(TEXT(key)));
    int columns = rows_next(&rows) ? sqlite3_column_count(rows.statement) : 0;
    for (int column = 0; column < columns; column++) {
        Cell cell = read_cell(&rows, column);
        Record record;
        if (!text_equals(cell.name, text_of("record"))) {
            visit(&cell, context);
        } else if (row_record(&rows, column, list_query->kind, &record)) {
            visit(&(Cell){CELL_RECORD, cell.name, .record = &record}, context);
            record_free(&record);
        }
    }
    rows_end(&rows);
}
