#include "worker/target/edge_lines.h"

#include "common/containers.h"
#include "common/files.h"
#include "common/text.h"

/* Ends the next field in place, so that it is a string. */
static char *take_field(Text *rest, char separator)
{
    Text field = text_split(rest, separator);
    char *start = (char *)field.bytes;
    start[field.size] = '\0';
    return start;
}

static int by_line(const void *left, const void *right, void *places)
{
    uint32_t one = ((EdgePlace *)places)[*(const uint32_t *)left].line;
    uint32_t other = ((EdgePlace *)places)[*(const uint32_t *)right].line;
    return (one > other) - (one < other);
}

void edge_lines_read(EdgeLines *lines, const char *build_folder)
{
    *lines = (EdgeLines){0};
    AUTO_FREE char *path = string_format("%s/edges.tsv", build_folder);
    Error missing;
    if (!file_read(path, SIZE_MAX, &lines->table, &missing))
        return;
    for (Text rest = text_of_buffer(&lines->table); rest.size > 0;) {
        EdgePlace place = {take_field(&rest, '\t')};
        place.line = (uint32_t)strtoul(take_field(&rest, '\t'), NULL, 10);
        place.function = take_field(&rest, '\n');
        if (place.line > 0) {
            uint32_t *edges = shget(lines->files, place.file);
            arrput(edges, (uint32_t)arrlenu(lines->places));
            shput(lines->files, place.file, edges);
        }
        arrput(lines->places, place);
    }
    for (ptrdiff_t i = 0; i < shlen(lines->files); i++)
        qsort_r(lines->files[i].value, arrlenu(lines->files[i].value), sizeof(uint32_t), by_line,
                lines->places);
}

void edge_lines_free(EdgeLines *lines)
{
    for (ptrdiff_t i = 0; i < shlen(lines->files); i++)
        arrfree(lines->files[i].value);
    shfree(lines->files);
    arrfree(lines->places);
    buffer_free(&lines->table);
}

const uint32_t *edge_lines_of(EdgeLines *lines, const char *file)
{
    return shget(lines->files, file);
}

size_t edge_lines_until(const EdgeLines *lines, const uint32_t *edges, uint32_t line)
{
    size_t low = 0;
    for (size_t high = arrlenu(edges); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (lines->places[edges[middle]].line <= line)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
