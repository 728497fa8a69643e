/* Recursion here follows the schemas, which are constant, and never the data. */
#include "proto/codec.h"

#include <msgpack.h>

#include "common/containers.h"

static const uint64_t COUNT_MAX = INT64_MAX / 2;

static size_t field_count(const Schema *schema)
{
    size_t count = 0;
    while (schema->parts[count].kind != SCHEMA_END)
        count++;
    return count;
}

static bool fail_bound(const Schema *schema, Error *error)
{
    return fail(error, "'%s' is out of bounds", schema->name);
}

static bool fail_malformed(const Schema *schema, Error *error)
{
    return fail(error, "'%s' is cut off, garbled or out of bounds", schema->name);
}

static int append(void *buffer, const char *bytes, size_t size)
{
    buffer_add(buffer, bytes, size);
    return 0;
}

static bool fit(const Schema *schema, size_t *size, Error *error)
{
    if (*size > schema->limit && !schema->clipped)
        return fail(error, "'%s' has length %zu, and the limit is %u", schema->name, *size,
                    schema->limit);
    *size = MIN(*size, schema->limit);
    return true;
}

static bool pack_string(const Schema *schema, const char *string, msgpack_packer *packer,
                        Error *error)
{
    string = string ? string : "";
    size_t size = strlen(string);
    return fit(schema, &size, error) && msgpack_pack_str_with_body(packer, string, size) == 0;
}

static bool pack_bytes(const Schema *schema, const Buffer *bytes, msgpack_packer *packer,
                       Error *error)
{
    size_t size = bytes->size;
    return fit(schema, &size, error) && msgpack_pack_bin_with_body(packer, bytes->data, size) == 0;
}

/* A rising list of edges is the gaps between them, seven bits to a byte: about a byte an edge. */
enum { DIGIT_BITS = 7, CONTINUES = 1 << DIGIT_BITS, GAP_BITS_MAX = 32 };

static bool edges_encode(const uint32_t *edges, uint32_t limit, Buffer *encoded)
{
    uint32_t least = 0;
    array_each (edge, edges) {
        if (*edge < least || *edge >= limit)
            return false;
        uint32_t gap = *edge - least;
        for (; gap >= CONTINUES; gap >>= DIGIT_BITS)
            buffer_add_byte(encoded, (char)(gap | CONTINUES));
        buffer_add_byte(encoded, (char)gap);
        least = *edge + 1;
    }
    return true;
}

static bool edges_decode(MsgpackReader encoded, uint32_t limit, uint32_t **edges)
{
    if (encoded.left > limit)
        return false;
    if (encoded.left > 0)
        arrsetcap(*edges, encoded.left);
    uint64_t edge = 0;
    unsigned shift = 0;
    for (size_t i = 0; i < encoded.left; i++) {
        edge += (uint64_t)(encoded.next[i] & ~CONTINUES) << shift;
        shift = encoded.next[i] & CONTINUES ? shift + DIGIT_BITS : 0;
        if (edge >= limit || shift >= GAP_BITS_MAX)
            return false;
        if (shift == 0) {
            arrput(*edges, (uint32_t)edge);
            edge++;
        }
    }
    return shift == 0;
}

static bool pack_edges(const Schema *schema, const uint32_t *edges, msgpack_packer *packer,
                       Error *error)
{
    AUTO_BUFFER Buffer encoded = {0};
    bool ok = edges_encode(edges, schema->limit, &encoded) || fail_bound(schema, error);
    msgpack_pack_bin_with_body(packer, encoded.data, encoded.size);
    return ok;
}

static bool pack_struct(const Schema *schema, const char *value, msgpack_packer *packer,
                        Error *error)
{
    msgpack_pack_array(packer, field_count(schema));
    for (const Schema *field = schema->parts; field->kind != SCHEMA_END; field++)
        if (!schema_pack(field, value + field->offset, packer->data, error))
            return false;
    return true;
}

static bool pack_list(const Schema *schema, const char *items, msgpack_packer *packer, Error *error)
{
    size_t count = arrlenu(items);
    if (!fit(schema, &count, error))
        return false;
    msgpack_pack_array(packer, count);
    for (size_t i = 0; i < count; i++)
        if (!schema_pack(schema->parts, items + i * schema->item_size, packer->data, error))
            return false;
    return true;
}

bool schema_pack(const Schema *schema, const void *value, Buffer *packed, Error *error)
{
    msgpack_packer packer = {packed, append};
    switch (schema->kind) {
    case SCHEMA_BOOL:
        return (*(const bool *)value ? msgpack_pack_true : msgpack_pack_false)(&packer) == 0;
    case SCHEMA_INT32:
        return msgpack_pack_int32(&packer, *(const int32_t *)value) == 0;
    case SCHEMA_UINT32:
        msgpack_pack_uint32(&packer, *(const uint32_t *)value);
        return *(const uint32_t *)value <= schema->limit || fail_bound(schema, error);
    case SCHEMA_COUNT:
        return msgpack_pack_uint64(&packer, MIN(*(const uint64_t *)value, COUNT_MAX)) == 0;
    case SCHEMA_UINT64:
        return msgpack_pack_uint64(&packer, *(const uint64_t *)value) == 0;
    case SCHEMA_STRING:
        return pack_string(schema, *(char *const *)value, &packer, error);
    case SCHEMA_BYTES:
        return pack_bytes(schema, value, &packer, error);
    case SCHEMA_EDGES:
        return pack_edges(schema, *(uint32_t *const *)value, &packer, error);
    case SCHEMA_STRUCT:
        return pack_struct(schema, value, &packer, error);
    case SCHEMA_LIST:
        return pack_list(schema, *(char *const *)value, &packer, error);
    case SCHEMA_UNUSED:
        return msgpack_pack_bin(&packer, 0) == 0;
    case SCHEMA_END:
        break;
    }
    return true;
}

static bool unpack_leaf(const Schema *schema, void *value, MsgpackReader *reader)
{
    uint64_t number;
    MsgpackReader contents;
    switch (schema->kind) {
    case SCHEMA_BOOL:
        return msgpack_read_bool(reader, value);
    case SCHEMA_INT32:
        return msgpack_read_int32(reader, value);
    case SCHEMA_UINT32:
        if (!msgpack_read_unsigned(reader, &number) || number > schema->limit)
            return false;
        *(uint32_t *)value = (uint32_t)number;
        return true;
    case SCHEMA_COUNT:
        return msgpack_read_unsigned(reader, value) && *(uint64_t *)value <= COUNT_MAX;
    case SCHEMA_UINT64:
        return msgpack_read_unsigned(reader, value);
    case SCHEMA_STRING:
        if (!msgpack_read_string(reader, &contents) || contents.left > schema->limit ||
            memchr(contents.next, '\0', contents.left))
            return false;
        *(char **)value = string_copy_part((const char *)contents.next, contents.left);
        return true;
    case SCHEMA_BYTES:
        if (!msgpack_read_binary(reader, &contents) || contents.left > schema->limit)
            return false;
        if (contents.left > 0)
            buffer_add(value, contents.next, contents.left);
        return true;
    case SCHEMA_EDGES:
        return msgpack_read_binary(reader, &contents) &&
               edges_decode(contents, schema->limit, value);
    case SCHEMA_UNUSED:
        return msgpack_skip(reader, 1);
    default:
        return false;
    }
}

static bool unpack_struct(const Schema *schema, char *value, MsgpackReader *reader, Error *error)
{
    uint64_t left;
    if (!msgpack_read_array(reader, &left))
        return fail_malformed(schema, error);
    for (const Schema *field = schema->parts; field->kind != SCHEMA_END; field++, left--) {
        if (left == 0)
            return field->optional || fail_malformed(schema, error);
        if (!schema_unpack(field, value + field->offset, reader, error))
            return false;
    }
    return msgpack_skip(reader, left) || fail_malformed(schema, error);
}

static bool unpack_list(const Schema *schema, char **items, MsgpackReader *reader, Error *error)
{
    uint64_t count;
    if (!msgpack_read_array(reader, &count) || count > schema->limit)
        return fail_malformed(schema, error);
    /* The array grows as items prove to be there, not by what the header claims. */
    for (size_t i = 0; i < count; i++) {
        *items = stbds_arrgrowf(*items, schema->item_size, 1, 0);
        stbds_header(*items)->length++;
        void *item = memset(*items + i * schema->item_size, 0, schema->item_size);
        if (!schema_unpack(schema->parts, item, reader, error))
            return false;
    }
    return true;
}

bool schema_unpack(const Schema *schema, void *value, MsgpackReader *reader, Error *error)
{
    if (schema->kind == SCHEMA_STRUCT)
        return unpack_struct(schema, value, reader, error);
    if (schema->kind == SCHEMA_LIST)
        return unpack_list(schema, value, reader, error);
    return unpack_leaf(schema, value, reader) || fail_malformed(schema, error);
}

void schema_free(const Schema *schema, void *value)
{
    char **pointer = value;
    if (schema->kind == SCHEMA_STRING) {
        free(*pointer);
    } else if (schema->kind == SCHEMA_BYTES) {
        buffer_free(value);
    } else if (schema->kind == SCHEMA_STRUCT) {
        for (const Schema *field = schema->parts; field->kind != SCHEMA_END; field++)
            schema_free(field, (char *)value + field->offset);
    } else if (schema->kind == SCHEMA_LIST || schema->kind == SCHEMA_EDGES) {
        for (size_t i = 0; schema->parts && i < arrlenu(*pointer); i++)
            schema_free(schema->parts, *pointer + i * schema->item_size);
        arrfree(*pointer);
    }
}
