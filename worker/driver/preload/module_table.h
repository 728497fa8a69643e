/* The file that tells the preloaded runtime where a build's edges are. worker/target/edge_table.c
 * writes it, and edges.c reads it. It holds a ModuleTable, its segments, and then a uint32_t for
 * each edge from `first_block` on: the offset of that basic block in its segment. */
#pragma once

#include <stdint.h>

#define MODULE_TABLE_FILE "preload/modules.bin"

enum { MODULE_PATH_SIZE = 256, BUILD_ID_SIZE = 20, SEGMENTS_MAX = 1024 };

typedef enum { SEGMENT_COUNTERS, SEGMENT_CODE, SEGMENT_GUARDS } SegmentKind;

/* A piece of a module. Guards are those of Fuzzilli's bitmap, whose edges the runtime never reads.
 */
typedef struct {
    char path[MODULE_PATH_SIZE];     /* of the module, in the build's folder */
    uint8_t build_id[BUILD_ID_SIZE]; /* cut off or filled with zeros */
    uint32_t kind;
    uint64_t address; /* as the file has it */
    uint64_t size;
    uint32_t first_edge;
    uint32_t edge_count;
} Segment;

typedef struct {
    uint32_t edge_count;
    uint32_t first_block; /* the edges before it are counters */
    uint32_t segment_count;
    Segment segments[]; /* in the order of their edges */
} ModuleTable;

/* If it is set, the sanitized runtime gives scripts no guard pages. */
#define UNGUARDED_VARIABLE "SPECULAR_UNGUARDED"
