/* A build's edges.tsv, read: where each edge lies, and which edges a source file has. Not even
 * readers may share one between threads. */
#pragma once

#include <stdint.h>

#include "common/buffer.h"

typedef struct {
    const char *file;     /* without debug information, the name of the binary or library */
    const char *function; /* the innermost, where one is inlined */
    uint32_t line;        /* 0 if it is unknown */
} EdgePlace;

typedef struct {
    Buffer table;      /* holds the names */
    EdgePlace *places; /* growable, by edge */
    struct {
        char *key;
        uint32_t *value; /* its edges that have a line, in order of line */
    } * files;
} EdgeLines;

/* It is empty if the build has no table. */
void edge_lines_read(EdgeLines *lines, const char *build_folder);
void edge_lines_free(EdgeLines *lines);

/* A growable array, as in `files`; or NULL. */
const uint32_t *edge_lines_of(EdgeLines *lines, const char *file);
/* How many of a file's edges lie on this line or before it. */
size_t edge_lines_until(const EdgeLines *lines, const uint32_t *edges, uint32_t line);
