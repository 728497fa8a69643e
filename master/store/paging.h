/* Lists that a reader pages through, filters and sorts. A ListQuery says what can be asked of one,
 * and its names are those of the HTTP API. */
#pragma once

#include "master/store/store.h"

enum { FILTERS_MAX = 8, SORTS_MAX = 8, SORT_TERMS_MAX = 7 };

typedef enum {
    FILTER_TEXT,
    FILTER_TYPE_NAME,
    FILTER_ATTRIBUTE_NAME,
    FILTER_NUMBER,
    FILTER_SWITCH,
    FILTER_CRASH_CLASS,
    FILTER_CRASH_STATE,
} FilterKind;

typedef struct {
    const char *name;
    FilterKind kind;
    const char *condition; /* SQL, in which the value is a colon and the name */
} Filter;

typedef struct {
    const char *name;
    bool descends; /* unless the reader says otherwise */
    const char *terms[SORT_TERMS_MAX];
} Sort;

typedef struct {
    const char *name;
    const char *key, *from;
    const char *count; /* a faster start of a query than counting `from`, or NULL */
    const char *row;   /* a query for one key; a column whose name ends in "?" is a truth value */
    RecordKind kind;   /* of the column "record", if there is one */
    bool has_no_index; /* for its orders */
    Filter filters[FILTERS_MAX];
    Sort sorts[SORTS_MAX]; /* the first is the default */
} ListQuery;

extern const ListQuery WORKER_LIST, CRASH_LIST, CORPUS_LIST, TYPE_LIST, ATTRIBUTE_LIST,
    SIGNATURE_LIST, HINT_LIST, MUTATOR_LIST;
/* The SQL functions that their filters call. */
void define_search_functions(Store *store);

typedef struct {
    bool given;
    const char *text; /* NULL: it is a number */
    uint64_t number;
} FilterValue;

typedef struct {
    const ListQuery *list_query;
    FilterValue values[FILTERS_MAX]; /* for each filter */
    const Sort *sort;
    bool descending;
    uint64_t offset, limit;
} Selection;

/* Returns the keys of one page, for strings_free(), and counts those of all pages. */
char **store_select(Store *store, const Selection *selection, uint64_t *total);

typedef enum { CELL_EMPTY, CELL_NUMBER, CELL_SWITCH, CELL_TEXT, CELL_RECORD } CellKind;

/* It lives only for the visit. */
typedef struct {
    CellKind kind;
    Text name;
    uint64_t number;
    Text text;
    const Record *record;
} Cell;

typedef void CellVisitor(const Cell *cell, void *context);
void store_each_cell(Store *store, const ListQuery *list_query, const char *key, CellVisitor *visit,
                     void *context);
