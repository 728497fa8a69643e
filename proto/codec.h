/* Between structs and msgpack, by tables that state each field's bound once for both directions.
 * A struct is an array of its fields in turn.
 *
 * These bytes outlive a release, in stores, spools and backups. So a struct changes only by an
 * `optional` field at its end: earlier releases skip it, and later ones do without it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/buffer.h"
#include "common/error.h"
#include "proto/msgpack_reader.h"

typedef enum {
    SHAPE_END,
    SHAPE_BOOL,
    SHAPE_INT32,
    SHAPE_UINT32, /* up to `limit` */
    SHAPE_COUNT,  /* a uint64_t that is small enough to add up safely */
    SHAPE_UINT64,
    SHAPE_STRING, /* a char * of at most `limit` bytes */
    SHAPE_BYTES,  /* a Buffer, likewise */
    SHAPE_EDGES,  /* a growable array of rising uint32_t, each below `limit` */
    SHAPE_STRUCT, /* `parts` are its fields, up to a {0} */
    SHAPE_LIST,   /* a growable array of at most `limit` items; `parts` is one item's shape */
    SHAPE_UNUSED, /* the place of a field that is gone: packed as empty bytes, skipped when read */
} ShapeKind;

typedef struct Shape {
    ShapeKind kind;
    const char *name;
    size_t offset;
    uint32_t limit;
    const struct Shape *parts;
    size_t item_size;
    bool clipped;  /* packing cuts off what is over the limit, instead of failing */
    bool optional; /* the struct may end before this field, which then stays zeroed */
} Shape;

#define FIELD(type, member, shape_kind, ...)                                                       \
    {                                                                                              \
        shape_kind, #member, offsetof(type, member), __VA_ARGS__                                   \
    }
#define STRUCT_OF(label, fields)                                                                   \
    {                                                                                              \
        SHAPE_STRUCT, label, .parts = (fields)                                                     \
    }

/* Appends the value. It fails on exactly what unpacking would refuse, and may then leave a part. */
bool shape_pack(const Shape *shape, const void *value, Buffer *packed, Error *error);
/* Fills in a zeroed value, which the caller frees even after a failure. */
bool shape_unpack(const Shape *shape, void *value, Scanner *scanner, Error *error);
void shape_free(const Shape *shape, void *value);
