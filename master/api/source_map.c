#include "master/api/source_map.h"

#include "common/containers.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/text.h"
#include "master/campaign/workdir.h"
#include "master/store/corpus.h"

enum { TABLE_SIZE_MAX = 1 << 30, LINE_NUMBER_MAX = 1 << 22 };

/* Places in arrays, by the hash of a name. */
typedef struct {
    uint64_t key;
    size_t value;
} Place;

typedef struct {
    SourceMap *map;
    Place *files, *functions;
    Place *ids; /* of the latest function of each name */
    /* Of the edge before, which the next one mostly shares. */
    SourceFile *file;
    SourceFunction *function; /* NULL if the file has changed since */
    const char *function_name;
    uint64_t file_hash;
} Reading;

static void enter_file(Reading *reading, const char *name)
{
    if (reading->file && strcmp(reading->file->name, name) == 0)
        return;
    uint64_t hash = reading->file_hash = hash_string(0, name);
    ptrdiff_t known = hmgeti(reading->files, hash);
    size_t place = known >= 0 ? reading->files[known].value : arrlenu(reading->map->files);
    if (known < 0) {
        hmput(reading->files, hash, place);
        arrput(reading->map->files, (SourceFile){name});
    }
    reading->file = &reading->map->files[place];
    reading->function = NULL;
}

/* The table names no compilation units. But a function's edges lie together, so a name that goes on
 * in another file is the same function, and one that turns up elsewhere is another. */
static SourceFunction new_part(Reading *reading, const char *name)
{
    uint64_t hash = hash_string(0, name);
    ptrdiff_t latest = hmgeti(reading->ids, hash);
    if (latest >= 0 && (strcmp(reading->function_name, name) == 0 ||
                        strcmp(reading->file->name, UNKNOWN_PLACE) == 0))
        return (SourceFunction){name, (uint32_t)reading->ids[latest].value};
    hmput(reading->ids, hash, reading->map->functions);
    return (SourceFunction){name, reading->map->functions++, true};
}

static void enter_function(Reading *reading, const char *name)
{
    if (reading->function && strcmp(reading->function->name, name) == 0)
        return;
    uint64_t hash = hash_string(reading->file_hash, name);
    ptrdiff_t known = hmgeti(reading->functions, hash);
    size_t place = known >= 0 ? reading->functions[known].value : arrlenu(reading->file->functions);
    if (known < 0) {
        hmput(reading->functions, hash, place);
        SourceFunction part = new_part(reading, name);
        arrput(reading->file->functions, part);
    }
    reading->function = &reading->file->functions[place];
    reading->function_name = name;
}

static void count(Share *share, bool reached)
{
    share->total++;
    share->reached += reached;
}

static void count_line(SourceFile *file, uint32_t line, bool reached)
{
    while (arrlenu(file->lines) <= line)
        arrput(file->lines, (Share){0});
    count(&file->lines[line], reached);
}

/* Ends the next field in place, so that it is a string. */
static char *take_field(Text *rest, char separator)
{
    Text field = text_split(rest, separator);
    char *start = (char *)field.bytes;
    start[field.size] = '\0';
    return start;
}

static uint32_t read_table(SourceMap *map, const bool *reached, uint32_t edges, bool with_lines)
{
    Reading reading = {map, .function_name = ""};
    Text rest = text_of_buffer(&map->table);
    uint32_t edge = 0;
    for (; edge < edges && rest.size > 0; edge++) {
        enter_file(&reading, take_field(&rest, '\t'));
        unsigned long number = strtoul(take_field(&rest, '\t'), NULL, 10);
        uint32_t line = number <= LINE_NUMBER_MAX ? (uint32_t)number : 0;
        enter_function(&reading, take_field(&rest, '\n'));
        count(&reading.file->edges, reached[edge]);
        count(&reading.function->edges, reached[edge]);
        if (line > 0 && (reading.function->line == 0 || line < reading.function->line))
            reading.function->line = line;
        if (line > 0 && with_lines)
            count_line(reading.file, line, reached[edge]);
    }
    hmfree(reading.files);
    hmfree(reading.functions);
    hmfree(reading.ids);
    return edge;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const SourceFile *)left)->name, ((const SourceFile *)right)->name);
}

bool source_map_read(SourceMap *map, const char *folder, const StoreSnapshot *snapshot,
                     bool with_lines, Error *error)
{
    *map = (SourceMap){0};
    uint32_t edges = snapshot->build.edge_count;
    if (edges == 0)
        return true;
    AUTO_FREE char *build = workdir_build_path(folder, snapshot->build.hash);
    AUTO_FREE char *path = string_format("%s/edges.tsv", build);
    AUTO_FREE bool *reached = allocate(edges);
    store_read_reached(snapshot->store, reached, edges);
    /* A build without a driver has edges, and an empty table. */
    bool ok = file_read(path, TABLE_SIZE_MAX, &map->table, error) &&
              (map->table.size == 0 || read_table(map, reached, edges, with_lines) == edges ||
               fail(error, "%s is cut short", path));
    if (map->files)
        qsort(map->files, arrlenu(map->files), sizeof *map->files, by_name);
    return ok || fail_within(error, "cannot read the build of campaign '%s'", snapshot->name);
}

void source_map_free(SourceMap *map)
{
    array_each (file, map->files) {
        arrfree(file->functions);
        arrfree(file->lines);
    }
    arrfree(map->files);
    buffer_free(&map->table);
}

Share source_file_functions(const SourceFile *file)
{
    Share share = {0};
    array_each (function, file->functions)
        count(&share, function->edges.reached > 0);
    return share;
}
