/* The lines that have changed lately, in runs, with how many of their edges are reached. */
#include <microhttpd.h>

#include "common/containers.h"
#include "master/api/handlers.h"
#include "master/api/source_map.h"
#include "master/campaign/workdir.h"
#include "proto/changed_lines.h"

enum { HUNK_LINES_MAX = 40 };

typedef struct {
    const ChangedLine *first;
    size_t count;
    const SourceFile *file; /* NULL if it has no edges */
    Share edges;
} Hunk;

static Share edges_on(const SourceFile *file, uint32_t line)
{
    return file && line < arrlenu(file->lines) ? file->lines[line] : (Share){0};
}

static int by_name(const void *name, const void *file)
{
    return strcmp(name, ((const SourceFile *)file)->name);
}

static bool goes_on(const Hunk *hunk, const ChangedLine *line)
{
    const ChangedLine *first = hunk->first;
    return hunk->count < HUNK_LINES_MAX && line->line == first->line + hunk->count &&
           line->kind == first->kind && line->days == first->days &&
           strcmp(line->file, first->file) == 0;
}

static int newest_first(const void *left, const void *right)
{
    const ChangedLine *one = ((const Hunk *)left)->first, *other = ((const Hunk *)right)->first;
    if (one->days != other->days)
        return one->days < other->days ? -1 : 1;
    return (one > other) - (one < other);
}

/* A growable array. */
static Hunk *find_hunks(const ChangedLine *lines, const SourceMap *map)
{
    Hunk *hunks = NULL;
    array_each (line, lines) {
        if (!hunks || !goes_on(&arrlast(hunks), line)) {
            Hunk hunk = {line};
            if (map->files)
                hunk.file = bsearch(line->file, map->files, arrlenu(map->files), sizeof *map->files,
                                    by_name);
            arrput(hunks, hunk);
        }
        Hunk *hunk = &arrlast(hunks);
        Share edges = edges_on(hunk->file, line->line);
        hunk->count++;
        hunk->edges = (Share){hunk->edges.reached + edges.reached, hunk->edges.total + edges.total};
    }
    if (hunks)
        qsort(hunks, arrlenu(hunks), sizeof *hunks, newest_first);
    return hunks;
}

static const SourceFunction *function_of(const Hunk *hunk)
{
    uint32_t anchor = 0;
    for (size_t i = 0; i < hunk->count && anchor == 0; i++)
        anchor = hunk->first[i].anchor;
    const SourceFunction *found = NULL;
    const SourceFunction *functions = hunk->file ? hunk->file->functions : NULL;
    array_each (function, functions)
        if (function->line > 0 && function->line <= anchor &&
            (!found || function->line > found->line))
            found = function;
    return found;
}

static json_t *with_edges(json_t *object, Share edges)
{
    json_object_set_new(object, "edges", json_count(edges.reached));
    json_object_set_new(object, "edges_total", json_count(edges.total));
    return object;
}

static json_t *hunk_document(const Hunk *hunk)
{
    json_t *lines = json_array();
    for (const ChangedLine *line = hunk->first; line < hunk->first + hunk->count; line++)
        json_array_append_new(lines, with_edges(json_pack("{soso}", "line", json_count(line->line),
                                                          "text", json_text(line->text)),
                                                edges_on(hunk->file, line->line)));
    const SourceFunction *function = function_of(hunk);
    const JsonMember members[] = {
        {"file", json_text(hunk->first->file)},
        {"kind", json_text(change_kind_name(hunk->first->kind))},
        {"days", json_count(hunk->first->days)},
        {"function", function ? json_text(function->name) : json_null()},
        {"function_reached", json_boolean(function && function->edges.reached > 0)},
        {"lines", lines},
        {0},
    };
    return with_edges(json_members(members), hunk->edges);
}

static bool is_wanted(const Hunk *hunk, const char *search, bool only_unreached)
{
    const SourceFunction *function = function_of(hunk);
    bool is_unreached =
        hunk->edges.reached < hunk->edges.total || (function && function->edges.reached == 0);
    return (is_unreached || !only_unreached) && (!search || strcasestr(hunk->first->file, search) ||
                                                 (function && strcasestr(function->name, search)));
}

static json_t *page_of_hunks(ApiCall *call, const ChangedLine *lines, const SourceMap *map)
{
    Paging paging = parameter_paging(call);
    const char *search = parameter_text(call, "q");
    bool only_unreached = parameter_switch(call, "unreached", false);
    AUTO_ARRAY Hunk *hunks = find_hunks(lines, map);
    json_t *rows = json_array();
    uint64_t total = 0;
    Share sum = {0};
    array_each (hunk, hunks) {
        if (!is_wanted(hunk, search, only_unreached))
            continue;
        if (total >= paging.offset && total - paging.offset < paging.limit)
            json_array_append_new(rows, hunk_document(hunk));
        total++;
        sum = (Share){sum.reached + hunk->edges.reached, sum.total + hunk->edges.total};
    }
    return with_edges(page_document("changes", rows, paging, total), sum);
}

Response get_changes(ApiCall *call)
{
    const char *folder = call->request->folder;
    AUTO_FREE char *build = workdir_build_path(folder, call->snapshot->build.hash);
    ChangedLine *lines = changed_lines_read(build);
    SourceMap map = {0};
    Error error;
    Response response = !lines || source_map_read(&map, folder, call->snapshot, true, &error)
                            ? success(page_of_hunks(call, lines, &map))
                            : response_error(MHD_HTTP_INTERNAL_SERVER_ERROR, error.message);
    source_map_free(&map);
    changed_lines_free(lines);
    return response;
}
