/* A campaign's edges, reached or not, by the file, function and line that they lie in. */
#pragma once

#include "master/api/snapshot.h"

/* What edges.tsv calls a file or a function that it does not know. */
#define UNKNOWN_PLACE "?"

typedef struct {
    uint32_t reached, total;
} Share;

/* A function's edges in one file. One that includes a file in its body has a part there too. */
typedef struct {
    const char *name;
    uint32_t id;   /* that its parts share, from 0 to the map's `functions` */
    bool is_first; /* of those parts */
    uint32_t line; /* the first that has an edge; 0 if none is known */
    Share edges;
} SourceFunction;

typedef struct {
    const char *name;
    Share edges;
    SourceFunction *functions; /* growable arrays, both */
    Share *lines;              /* by number, if they were asked for */
} SourceFile;

typedef struct {
    Buffer table;      /* holds the names */
    SourceFile *files; /* a growable array, in order of name */
    uint32_t functions;
} SourceMap;

/* Free the map even after a failure. */
bool source_map_read(SourceMap *map, const char *folder, const StoreSnapshot *snapshot,
                     bool with_lines, Error *error);
void source_map_free(SourceMap *map);

/* How many of the file's functions have an edge that was reached. */
Share source_file_functions(const SourceFile *file);
