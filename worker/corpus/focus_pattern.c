#include "worker/corpus/focus_pattern.h"

#include <fnmatch.h>

#include "common/strlist.h"
#include "worker/target/c_source.h"

static bool fits(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

/* Whether it fits the name, or what follows a separator in that. */
static bool fits_tail(const char *pattern, const char *name, char separator, int flags)
{
    for (const char *tail = name;; tail++) {
        if (strcmp(pattern, tail) == 0 || fnmatch(pattern, tail, flags) == 0)
            return true;
        if (!(tail = strchr(tail, separator)))
            return false;
    }
}

/* Each language has its own sign between an owner and a name. */
static char *with_dots(const char *name)
{
    static const char *const SIGNS[] = {"::class", ".prototype.", "::", "->", "#", ":", "\\", " "};
    char **names = NULL;
    strlist_add(&names, "%s", name);
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++)
        strlist_replace(names, SIGNS[i], i == 0 ? "" : ".");
    char *dotted = names[0];
    arrfree(names);
    return dotted;
}

static void cut_suffix(char *text, const char *suffix)
{
    size_t size = strlen(text), cut = strlen(suffix);
    if (size > cut && strcmp(text + size - cut, suffix) == 0)
        text[size - cut] = '\0';
}

FocusPattern focus_pattern_read(const char *text)
{
    FocusPattern pattern = {string_copy(text + (strncmp(text, "./", 2) == 0 ? 2 : 0))};
    if (fnmatch("?*:+([0-9])?(-+([0-9]))", pattern.path, FNM_EXTMATCH) == 0) {
        char *colon = strrchr(pattern.path, ':'), *end;
        unsigned long first = strtoul(colon + 1, &end, 10);
        unsigned long last = *end ? strtoul(end + 1, NULL, 10) : first;
        pattern.first = (uint32_t)MIN(MAX(MIN(first, last), 1), UINT32_MAX);
        pattern.last = (uint32_t)MIN(MAX(MAX(first, last), 1), UINT32_MAX);
        *colon = '\0';
    }
    /* A slash may also be an operator, as in Integer#/. */
    bool is_path = pattern.first > 0 || c_source_is_named(text) ||
                   fnmatch("@(*[!#.]/|*/?*)", text, FNM_EXTMATCH) == 0;
    cut_suffix(pattern.path, "/");
    if (!is_path) {
        pattern.function = string_copy(text);
        cut_suffix(pattern.function, "()");
        pattern.method = with_dots(pattern.function);
    }
    return pattern;
}

void focus_pattern_free(FocusPattern *pattern)
{
    free(pattern->path);
    free(pattern->function);
    free(pattern->method);
}

bool focus_pattern_fits_file(const FocusPattern *pattern, const char *file)
{
    /* The path may lead into the user's checkout, and the build's start at its top. */
    const char *path = pattern->path;
    size_t size = strlen(path), own = strlen(file);
    if ((*path == '/' || *path == '.') && size > own && path[size - own - 1] == '/' &&
        strcmp(path + size - own, file) == 0)
        return true;
    return fits_tail(path, file, '/', FNM_LEADING_DIR);
}

/* The debug information of C++ has a function's name without its class. */
static bool fits_function(const FocusPattern *pattern, const EdgePlace *place)
{
    const char *colon = strrchr(pattern->function, ':');
    return fits(pattern->function, place->function) ||
           (colon && strcmp(colon + 1, place->function) == 0 &&
            fnmatch("*.c", place->file, 0) != 0);
}

static void find_lines(const FocusPattern *pattern, const EdgeLines *lines, const uint32_t *in_file,
                       uint32_t **edges)
{
    size_t first = 0, end = arrlenu(in_file);
    if (pattern->first > 0) {
        first = edge_lines_until(lines, in_file, pattern->first - 1);
        end = edge_lines_until(lines, in_file, pattern->last);
    }
    if (first == end && end > 0 && end < arrlenu(in_file))
        first = edge_lines_until(lines, in_file, lines->places[in_file[end - 1]].line - 1);
    for (size_t i = first; i < end; i++)
        arrput(*edges, in_file[i]);
}

void focus_pattern_find_edges(const FocusPattern *pattern, EdgeLines *lines, uint32_t **edges)
{
    /* With lines, a file's whole path names no other whose path ends alike. */
    const uint32_t *exact = pattern->first > 0 ? edge_lines_of(lines, pattern->path) : NULL;
    if (exact)
        find_lines(pattern, lines, exact, edges);
    for (ptrdiff_t i = 0; !exact && i < shlen(lines->files); i++)
        if (focus_pattern_fits_file(pattern, lines->files[i].key))
            find_lines(pattern, lines, lines->files[i].value, edges);
    for (uint32_t edge = 0; pattern->function && edge < arrlenu(lines->places); edge++)
        if (fits_function(pattern, &lines->places[edge]))
            arrput(*edges, edge);
}

static bool fits_member(const char *method, const char *owner, const char *name)
{
    AUTO_FREE char *full = string_format("%s.%s", owner, name), *dotted = with_dots(full);
    return fits_tail(method, dotted, '.', 0);
}

bool focus_pattern_fits_method(const FocusPattern *pattern, const char *type,
                               const Attribute *attribute)
{
    const AttributeKey *key = &attribute->key;
    const char *method = pattern->method;
    if (!method)
        return false;
    AUTO_FREE char *owner = with_dots(key->owner);
    /* `Array#map` may be inherited, but `Array#*` does not mean all that every object has. */
    return fits_member(method, key->owner, key->name) ||
           (attribute->has_receiver && fits_tail(method, owner, '.', 0)) ||
           (!strchr(method, '*') && fits_member(method, type, key->name));
}

bool focus_pattern_fits_owner(const FocusPattern *pattern, const char *name)
{
    const char *dot = pattern->method ? strrchr(pattern->method, '.') : NULL;
    if (!dot)
        return false;
    AUTO_FREE char *owner = string_copy_part(pattern->method, (size_t)(dot - pattern->method));
    AUTO_FREE char *dotted = with_dots(name);
    return fits_tail(owner, dotted, '.', 0);
}
