/* Coverage by file and by function, and as an lcov trace. */
#include <microhttpd.h>

#include "common/containers.h"
#include "master/api/handlers.h"
#include "master/api/source_map.h"

typedef enum { BY_UNREACHED, BY_NAME, BY_EDGES, BY_EDGES_TOTAL, BY_SHARE } Order;

static const char *const ORDERS[] = {"unreached", "name", "edges", "edges_total", "share", NULL};

/* A file, or one of its functions. */
typedef struct {
    const SourceFile *file;
    const SourceFunction *function;
    const char *name;
    Share edges;
    double rank;
} Part;

static double rank_of(Share edges, Order order)
{
    const double ranks[] = {
        [BY_UNREACHED] = edges.total - edges.reached,
        [BY_NAME] = 0,
        [BY_EDGES] = edges.reached,
        [BY_EDGES_TOTAL] = edges.total,
        [BY_SHARE] = (double)edges.reached / edges.total,
    };
    return ranks[order];
}

static int by_rank(const void *left, const void *right)
{
    const Part *one = left, *other = right;
    if (one->rank != other->rank)
        return one->rank < other->rank ? -1 : 1;
    int by_name = strcmp(one->name, other->name);
    return by_name != 0 ? by_name : strcmp(one->file->name, other->file->name);
}

static bool lies_in(const char *file, const char *path)
{
    size_t length = path ? strlen(path) : 0;
    return length == 0 || (strncmp(file, path, length) == 0 &&
                           (!file[length] || file[length] == '/' || path[length - 1] == '/'));
}

static Share sum_of(Share one, Share other)
{
    return (Share){one.reached + other.reached, one.total + other.total};
}

typedef struct {
    const char *path, *search, *name;
} Wanted;

static bool is_wanted(const Wanted *wanted, const char *name)
{
    return (!wanted->search || strcasestr(name, wanted->search)) &&
           (!wanted->name || strcmp(name, wanted->name) == 0);
}

/* A growable array. */
static Part *choose_files(const SourceMap *map, const Wanted *wanted)
{
    Part *parts = NULL;
    array_each (file, map->files)
        if (lies_in(file->name, wanted->path) && is_wanted(wanted, file->name))
            arrput(parts, ((Part){file, NULL, file->name, file->edges}));
    return parts;
}

/* A function that lies in several files is one, and is given where it starts. */
static void add_function(Part *whole, const SourceFile *file, const SourceFunction *function)
{
    Share edges = sum_of(whole->edges, function->edges);
    if (!whole->function || function->is_first)
        *whole = (Part){file, function, function->name};
    whole->edges = edges;
}

static Part *choose_functions(const SourceMap *map, const Wanted *wanted)
{
    Part *parts = NULL;
    AUTO_FREE Part *by_id = allocate((map->functions + 1) * sizeof *by_id);
    array_each (file, map->files)
        array_each (function, file->functions)
            if (lies_in(file->name, wanted->path) && is_wanted(wanted, function->name))
                add_function(&by_id[function->id], file, function);
    for (uint32_t id = 0; id < map->functions; id++)
        if (by_id[id].function)
            arrput(parts, by_id[id]);
    return parts;
}

static void add_share(json_t *object, const char *reached, const char *total, Share share)
{
    json_object_set_new(object, reached, json_count(share.reached));
    json_object_set_new(object, total, json_count(share.total));
}

static json_t *part_document(const Part *part)
{
    json_t *document = json_pack("{so}", "file", json_text(part->file->name));
    if (part->function) {
        json_object_set_new(document, "function", json_text(part->name));
        json_object_set_new(document, "line", json_count(part->function->line));
    } else {
        add_share(document, "functions", "functions_total", source_file_functions(part->file));
    }
    add_share(document, "edges", "edges_total", part->edges);
    return document;
}

static json_t *page_of_parts(ApiCall *call, const SourceMap *map, bool of_functions)
{
    Paging paging = parameter_paging(call);
    Order order = parameter_choice(call, "sort", ORDERS);
    bool descending = parameter_descending(call, order != BY_NAME && order != BY_SHARE);
    Wanted wanted = {.path = parameter_text(call, "path")};
    wanted.search = parameter_text(call, "q");
    wanted.name = parameter_text(call, "name");
    AUTO_ARRAY Part *parts = (of_functions ? choose_functions : choose_files)(map, &wanted);
    size_t total = arrlenu(parts);
    Share sum = {0};
    array_each (part, parts) {
        part->rank = rank_of(part->edges, order);
        sum = sum_of(sum, part->edges);
    }
    if (parts)
        qsort(parts, total, sizeof *parts, by_rank);
    json_t *rows = json_array();
    for (size_t i = paging.offset; i < MIN(paging.offset + paging.limit, total); i++)
        json_array_append_new(rows, part_document(&parts[descending ? total - 1 - i : i]));
    json_t *page = page_document(of_functions ? "functions" : "files", rows, paging, total);
    add_share(page, "edges", "edges_total", sum);
    return page;
}

static Response get_parts(ApiCall *call, bool of_functions)
{
    SourceMap map;
    Error error;
    Response response = source_map_read(&map, call->request->folder, call->snapshot, false, &error)
                            ? success(page_of_parts(call, &map, of_functions))
                            : response_error(MHD_HTTP_INTERNAL_SERVER_ERROR, error.message);
    source_map_free(&map);
    return response;
}

Response get_covered_files(ApiCall *call)
{
    return get_parts(call, false);
}

Response get_covered_functions(ApiCall *call)
{
    return get_parts(call, true);
}

static void add_function_records(Buffer *trace, const SourceFile *file)
{
    Share functions = {0};
    array_each (function, file->functions) {
        if (function->line == 0 || strcmp(function->name, UNKNOWN_PLACE) == 0)
            continue;
        bool reached = function->edges.reached > 0;
        buffer_printf(trace, "FN:%u,%s\nFNDA:%d,%s\n", function->line, function->name, reached,
                      function->name);
        functions = (Share){functions.reached + reached, functions.total + 1};
    }
    buffer_printf(trace, "FNF:%u\nFNH:%u\n", functions.total, functions.reached);
}

/* A line's count is how many of its edges were reached; how often is not recorded. */
static void add_line_records(Buffer *trace, const SourceFile *file)
{
    Share lines = {0};
    array_each (line, file->lines) {
        if (line->total == 0)
            continue;
        buffer_printf(trace, "DA:%td,%u\n", line - file->lines, line->reached);
        lines = (Share){lines.reached + (line->reached > 0), lines.total + 1};
    }
    buffer_printf(trace, "LF:%u\nLH:%u\n", lines.total, lines.reached);
}

Response get_lcov(ApiCall *call)
{
    SourceMap map;
    Error error;
    if (!source_map_read(&map, call->request->folder, call->snapshot, true, &error)) {
        source_map_free(&map);
        return response_error(MHD_HTTP_INTERNAL_SERVER_ERROR, error.message);
    }
    Response response = {MHD_HTTP_OK, .type = "text/plain; charset=utf-8"};
    array_each (file, map.files) {
        if (!file->lines || strcmp(file->name, UNKNOWN_PLACE) == 0)
            continue;
        buffer_printf(&response.bytes, "SF:%s\n", file->name);
        add_function_records(&response.bytes, file);
        add_line_records(&response.bytes, file);
        buffer_add_string(&response.bytes, "end_of_record\n");
    }
    source_map_free(&map);
    return response;
}
