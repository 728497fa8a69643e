/* The routes that page through a list. */
#include <ctype.h>
#include <inttypes.h>
#include <microhttpd.h>

#include "common/containers.h"
#include "master/api/handlers.h"
#include "master/api/serialize.h"
#include "master/store/corpus.h"
#include "master/store/model.h"

/* Source text has no index, so one request searches only this many programs. */
enum { SEARCHED_PROGRAMS = 20 * 1000, PROGRAM_ID_DIGITS = 16 };

static void fail_ambiguous(ApiCall *call, char **names)
{
    AUTO_BUFFER Buffer list = {0};
    array_each (name, names) {
        buffer_add_string(&list, name > names ? ", " : "");
        for (const unsigned char *byte = (const unsigned char *)*name; *byte; byte++)
            buffer_printf(&list, isalnum(*byte) ? "%c" : "%%%02X", *byte);
    }
    call->failed = true;
    fail(&call->error, "several names are shown so; ask for one by its bytes: %s", list.data);
}

/* A client may know a name only as JSON shows it, without its bytes that are not UTF-8. */
static const char *stored_name(ApiCall *call, const char *shown, bool of_type)
{
    if (!strstr(shown, REPLACEMENT_CHARACTER))
        return shown;
    AUTO_STRINGS char **names = store_read_unusual_names(call->snapshot->store, of_type);
    AUTO_ARRAY char **alike = NULL;
    bool is_exact = false;
    array_each (name, names) {
        json_auto_t *mended = json_text(*name);
        if (strcmp(json_string_value(mended), shown) == 0)
            arrput(alike, *name);
        is_exact |= strcmp(*name, shown) == 0;
    }
    if (!is_exact && arrlen(alike) > 1)
        fail_ambiguous(call, alike);
    arrput(call->strings, string_copy(alike && !is_exact ? alike[0] : shown));
    return arrlast(call->strings);
}

static FilterValue read_filter(ApiCall *call, const Filter *filter)
{
    const char *classes[CRASH_CLASS_COUNT + 1] = {0};
    const char *text = parameter_text(call, filter->name);
    if (!text)
        return (FilterValue){0};
    switch (filter->kind) {
    case FILTER_TYPE_NAME:
    case FILTER_ATTRIBUTE_NAME:
        return (FilterValue){true, stored_name(call, text, filter->kind == FILTER_TYPE_NAME)};
    case FILTER_NUMBER:
        return (FilterValue){true, NULL, parameter_number(call, filter->name, 0, 0, INT64_MAX)};
    case FILTER_SWITCH:
        return (FilterValue){true, NULL, parameter_switch(call, filter->name, false)};
    case FILTER_CRASH_STATE:
        return (FilterValue){true,
                             CRASH_STATES[parameter_choice(call, filter->name, CRASH_STATES)]};
    case FILTER_CRASH_CLASS:
        for (CrashClass class = 0; class < CRASH_CLASS_COUNT; class ++)
            classes[class] = crash_class_name(class);
        return (FilterValue){true, NULL, parameter_choice(call, filter->name, classes)};
    default:
        return (FilterValue){true, text};
    }
}

Selection read_selection(ApiCall *call, const ListQuery *list_query)
{
    Paging paging = parameter_paging(call);
    Selection selection = {list_query, .offset = paging.offset, .limit = paging.limit};
    const char *sorts[SORTS_MAX + 1] = {0};
    for (size_t i = 0; i < SORTS_MAX; i++)
        sorts[i] = list_query->sorts[i].name;
    selection.sort = &list_query->sorts[parameter_choice(call, "sort", sorts)];
    selection.descending = parameter_descending(call, selection.sort->descends);
    for (size_t i = 0; i < FILTERS_MAX && list_query->filters[i].name; i++)
        selection.values[i] = read_filter(call, &list_query->filters[i]);
    return selection;
}

FilterValue *selection_value(Selection *selection, const char *filter)
{
    size_t i = 0;
    while (strcmp(selection->list_query->filters[i].name, filter) != 0)
        i++;
    return &selection->values[i];
}

json_t *read_page(const StoreSnapshot *snapshot, const Selection *selection, RowReader *read_row)
{
    uint64_t total;
    AUTO_STRINGS char **keys = store_select(snapshot->store, selection, &total);
    json_t *rows = json_array();
    array_each (key, keys)
        json_array_append_new(rows, read_row(snapshot, selection->list_query, *key));
    return page_document(selection->list_query->name, rows,
                         (Paging){selection->offset, selection->limit}, total);
}

static json_t *cell_value(const Cell *cell)
{
    switch (cell->kind) {
    case CELL_NUMBER:
        return json_count(cell->number);
    case CELL_SWITCH:
        return json_boolean(cell->number);
    case CELL_TEXT:
        return json_bytes(cell->text.bytes, cell->text.size);
    default:
        return json_null();
    }
}

static void add_cell(const Cell *cell, void *row)
{
    if (cell->kind != CELL_RECORD)
        json_object_setn_new(row, cell->name.bytes, cell->name.size, cell_value(cell));
    else
        json_object_update_new(row, record_document(cell->record));
}

static json_t *read_cells(const StoreSnapshot *snapshot, const ListQuery *list_query,
                          const char *key)
{
    json_t *row = json_object();
    store_each_cell(snapshot->store, list_query, key, add_cell, row);
    return row;
}

Response get_list(ApiCall *call)
{
    Selection selection = read_selection(call, call->list_query);
    return success(read_page(call->snapshot, &selection, read_cells));
}

json_t *mutators_document(const StoreSnapshot *snapshot)
{
    Selection all = {&MUTATOR_LIST, .sort = &(Sort){.terms = {"name"}},
                     .limit = MUTATOR_COUNTS_MAX};
    json_auto_t *page = read_page(snapshot, &all, read_cells);
    return json_incref(json_object_get(page, MUTATOR_LIST.name));
}

static json_t *read_departed_worker(const StoreSnapshot *snapshot, const ListQuery *list_query,
                                    const char *key)
{
    json_t *worker = read_cells(snapshot, list_query, key);
    json_object_set_new(worker, "present", json_false());
    return worker;
}

Response get_workers(ApiCall *call)
{
    if (call->snapshot->served)
        return get_list(call);
    /* A master that was killed left its workers marked as present. */
    Selection selection = read_selection(call, call->list_query);
    FilterValue *present = selection_value(&selection, "present");
    if (present->given && present->number)
        return success(page_document("workers", json_array(), (Paging){0, selection.limit}, 0));
    present->given = false;
    return success(read_page(call->snapshot, &selection, read_departed_worker));
}

/* Returns the `before` with which a search goes on, or 0. */
static uint64_t bound_search(Store *store, Selection *selection)
{
    FilterValue *after = selection_value(selection, "after");
    const FilterValue *before = selection_value(selection, "before");
    uint64_t end = store_last_program_number(store) + 1;
    end = before->given ? MIN(before->number, end) : end;
    if (!selection_value(selection, "q")->given || end <= after->number + SEARCHED_PROGRAMS + 1)
        return 0;
    *after = (FilterValue){true, NULL, end - SEARCHED_PROGRAMS - 1};
    return after->number + 1;
}

/* The number of the program whose id this is, or 0. */
static uint64_t find_program(Store *store, const char *id)
{
    bool is_id =
        strspn(id, "0123456789abcdefABCDEF") == PROGRAM_ID_DIGITS && !id[PROGRAM_ID_DIGITS];
    return is_id ? store_program_number(store, strtoull(id, NULL, 16)) : 0;
}

static void search_by_id(Store *store, Selection *selection)
{
    FilterValue *search = selection_value(selection, "q");
    uint64_t number = search->given ? find_program(store, search->text) : 0;
    if (number == 0)
        return;
    search->given = false;
    *selection_value(selection, "after") = (FilterValue){true, NULL, number - 1};
    *selection_value(selection, "before") = (FilterValue){true, NULL, number + 1};
}

Response get_corpus(ApiCall *call)
{
    Selection selection = read_selection(call, &CORPUS_LIST);
    search_by_id(call->snapshot->store, &selection);
    uint64_t unsearched = bound_search(call->snapshot->store, &selection);
    json_t *page = read_page(call->snapshot, &selection, read_cells);
    json_object_set_new(page, "next_before", unsearched ? json_count(unsearched) : json_null());
    return success(page);
}

Response get_program(ApiCall *call)
{
    Store *store = call->snapshot->store;
    uint64_t number = find_program(store, call->subject);
    if (number == 0)
        return response_error(MHD_HTTP_NOT_FOUND, "there is no such program in the corpus");
    AUTO_FREE char *key = string_format("%" PRIu64, number);
    json_t *program = read_cells(call->snapshot, &CORPUS_LIST, key);
    uint64_t id = strtoull(call->subject, NULL, 16);
    json_object_set_new(program, "first_edges", json_count(store_count_first_edges(store, id)));
    return success(program);
}

Response get_type(ApiCall *call)
{
    Store *store = call->snapshot->store;
    const char *name = stored_name(call, call->subject, true);
    TypeRow row = store_find_type(store, name);
    return row.known ? success(type_document(store, name, row.programs))
                     : response_error(MHD_HTTP_NOT_FOUND, "there is no such type");
}
