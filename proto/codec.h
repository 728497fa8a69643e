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
    SCHEMA_END,
    SCHEMA_BOOL,
    SCHEMA_INT32,
    SCHEMA_UINT32, /* up to `limit` */
    SCHEMA_COUNT,  /* a uint64_t that is small enough to add up safely */
    SCHEMA_UINT64,
    SCHEMA_STRING, /* a char * of at most `limit` bytes */
    SCHEMA_BYTES,  /* a Buffer, likewise */
    SCHEMA_EDGES,  /* a growable array of rising uint32_t, each below `limit` */
    SCHEMA_STRUCT, /* `parts` are its fields, up to a {0} */
    SCHEMA_LIST,   /* a growable array of at most `limit` items; `parts` is one item's schema */
    SCHEMA_UNUSED, /* the place of a field that is gone: packed as empty bytes, skipped when read */
} SchemaKind;

typedef struct Schema {
    SchemaKind kind;
    const char *name;
    size_t offset;
    uint32_t limit;
    const struct Schema *parts;
    size_t item_size;
    bool clipped;  /* packing cuts off what is over the limit, instead of failing */
    bool optional; /* the struct may end before this field, which then stays zeroed */
} Schema;

#define FIELD(type, member, schema_kind, ...)                                                      \
    {                                                                                              \
        schema_kind, #member, offsetof(type, member), __VA_ARGS__                                  \
    }
#define STRUCT_OF(label, fields)                                                                   \
    {                                                                                              \
        SCHEMA_STRUCT, label, .parts = (fields)                                                    \
    }

/* Appends the value. It fails on exactly what unpacking would refuse, and may then leave a part. */
bool schema_pack(const Schema *schema, const void *value, Buffer *packed, Error *error);
/* Fills in a zeroed value, which the caller frees even after a failure. */
bool schema_unpack(const Schema *schema, void *value, MsgpackReader *reader, Error *error);
void schema_free(const Schema *schema, void *value);
