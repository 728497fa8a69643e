/* A pattern of --focus, and what it names. It is one of these, with the wildcards of a shell:
 *
 *     string.c  src/string.c  mrbgems/  string.c:120-160     a source file, a folder, or lines
 *     mrb_str_*                                              a C function
 *     Array#sort  Array.prototype.sort  string.*  sort       a method
 *
 * Most words could be several of them, and name all that they fit. */
#pragma once

#include "worker/model/model.h"
#include "worker/target/edge_lines.h"

typedef struct {
    char *path;           /* as for a file */
    char *function;       /* NULL, like the next, if it can only be a file */
    char *method;         /* with a dot between its parts, whatever was typed there */
    uint32_t first, last; /* lines; both 0 for the whole file */
} FocusPattern;

FocusPattern focus_pattern_read(const char *text);
void focus_pattern_free(FocusPattern *pattern);

bool focus_pattern_fits_file(const FocusPattern *pattern, const char *file);
/* Appends the edges that it names. For lines that have none, those are the last ones before. */
void focus_pattern_find_edges(const FocusPattern *pattern, EdgeLines *lines, uint32_t **edges);
/* `type` is the name of one that has the attribute. */
bool focus_pattern_fits_method(const FocusPattern *pattern, const char *type,
                               const Attribute *attribute);
/* Whether all but the last part of the method fits this name. */
bool focus_pattern_fits_owner(const FocusPattern *pattern, const char *name);
