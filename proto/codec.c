/* Recursion here follows the shapes, which are constant, and never the data. */
#include "proto/codec.h"

#include <msgpack.h>

#include "common/containers.h"
#include "proto/edges.h"

static const uint64_t COUNT_MAX = INT64_MAX / 2;

static size_t field_count(const Shape *shape)
{
    size_t count = 0;
    while (shape->parts[count].kind != SHAPE_END)
        count++;
    return count;
}

static bool fail_bound(const Shape *shape, Error *error)
{
    return fail(error, "'%s' is out of bounds", shape->name);
}

static bool fail_malformed(const Shape *shape, Error *error)
{
    return fail(error, "'%s' is cut off, garbled or out of bounds", shape->name);
}

static int append(void *buffer, const char *bytes, size_t size)
{
    buffer_add(buffer, bytes, size);
    return 0;
}

static bool fit(const Shape *shape, size_t *size, Error *error)
{
    if (*size > shape->limit && !shape->clipped)
        return fail(error, "'%s' has length %zu, and the limit is %u", shape->name, *size,
                    shape->limit);
    *size = MIN(*size, shape->limit);
    return true;
}

static bool pack_string(const Shape *shape, const char *string, msgpack_packer *packer,
                        Error *error)
{
    string = string ? string : "";
    size_t size = strlen(string);
    return fit(shape, &size, error) && msgpack_pack_str_with_body(packer, string, size) == 0;
}

static bool pack_bytes(const Shape *shape, const Buffer *bytes, msgpack_packer *packer,
                       Error *error)
{
    size_t size = bytes->size;
    return fit(shape, &size, error) && msgpack_pack_bin_with_body(packer, bytes->data, size) == 0;
}

static bool pack_edges(const Shape *shape, const uint32_t *edges, msgpack_packer *packer,
                       Error *error)
{
    Buffer encoded = {0};
    bool ok = edges_encode(edges, shape->limit, &encoded) || fail_bound(shape, error);
    msgpack_pack_bin_with_body(packer, encoded.data, encoded.size);
    buffer_free(&encoded);
    return ok;
}

static bool pack_struct(const Shape *shape, const char *value, msgpack_packer *packer, Error *error)
{
    msgpack_pack_array(packer, field_count(shape));
    for (const Shape *field = shape->parts; field->kind != SHAPE_END; field++)
        if (!shape_pack(field, value + field->offset, packer->data, error))
            return false;
    return true;
}

static bool pack_list(const Shape *shape, const char *items, msgpack_packer *packer, Error *error)
{
    size_t count = arrlenu(items);
    if (!fit(shape, &count, error))
        return false;
    msgpack_pack_array(packer, count);
    for (size_t i = 0; i < count; i++)
        if (!shape_pack(shape->parts, items + i * shape->item_size, packer->data, error))
            return false;
    return true;
}

bool shape_pack(const Shape *shape, const void *value, Buffer *packed, Error *error)
{
    msgpack_packer packer = {packed, append};
    switch (shape->kind) {
    case SHAPE_BOOL:
        return (*(const bool *)value ? msgpack_pack_true : msgpack_pack_false)(&packer) == 0;
    case SHAPE_INT32:
        return msgpack_pack_int32(&packer, *(const int32_t *)value) == 0;
    case SHAPE_UINT32:
        msgpack_pack_uint32(&packer, *(const uint32_t *)value);
        return *(const uint32_t *)value <= shape->limit || fail_bound(shape, error);
    case SHAPE_COUNT:
        return msgpack_pack_uint64(&packer, MIN(*(const uint64_t *)value, COUNT_MAX)) == 0;
    case SHAPE_UINT64:
        return msgpack_pack_uint64(&packer, *(const uint64_t *)value) == 0;
    case SHAPE_STRING:
        return pack_string(shape, *(char *const *)value, &packer, error);
    case SHAPE_BYTES:
        return pack_bytes(shape, value, &packer, error);
    case SHAPE_EDGES:
        return pack_edges(shape, *(uint32_t *const *)value, &packer, error);
    case SHAPE_STRUCT:
        return pack_struct(shape, value, &packer, error);
    case SHAPE_LIST:
        return pack_list(shape, *(char *const *)value, &packer, error);
    case SHAPE_UNUSED:
        return msgpack_pack_bin(&packer, 0) == 0;
    case SHAPE_END:
        break;
    }
    return true;
}

static bool unpack_leaf(const Shape *shape, void *value, Scanner *scanner)
{
    uint64_t number;
    Scanner contents;
    switch (shape->kind) {
    case SHAPE_BOOL:
        return scan_bool(scanner, value);
    case SHAPE_INT32:
        return scan_int32(scanner, value);
    case SHAPE_UINT32:
        if (!scan_unsigned(scanner, &number) || number > shape->limit)
            return false;
        *(uint32_t *)value = (uint32_t)number;
        return true;
    case SHAPE_COUNT:
        return scan_unsigned(scanner, value) && *(uint64_t *)value <= COUNT_MAX;
    case SHAPE_UINT64:
        return scan_unsigned(scanner, value);
    case SHAPE_STRING:
        if (!scan_string(scanner, &contents) || contents.left > shape->limit ||
            memchr(contents.next, '\0', contents.left))
            return false;
        *(char **)value = string_copy_part((const char *)contents.next, contents.left);
        return true;
    case SHAPE_BYTES:
        if (!scan_binary(scanner, &contents) || contents.left > shape->limit)
            return false;
        if (contents.left > 0)
            buffer_add(value, contents.next, contents.left);
        return true;
    case SHAPE_EDGES:
        return scan_binary(scanner, &contents) && edges_decode(contents, shape->limit, value);
    case SHAPE_UNUSED:
        return scan_skip(scanner, 1);
    default:
        return false;
    }
}

static bool unpack_struct(const Shape *shape, char *value, Scanner *scanner, Error *error)
{
    uint64_t left;
    if (!scan_array(scanner, &left))
        return fail_malformed(shape, error);
    for (const Shape *field = shape->parts; field->kind != SHAPE_END; field++, left--) {
        if (left == 0)
            return field->optional || fail_malformed(shape, error);
        if (!shape_unpack(field, value + field->offset, scanner, error))
            return false;
    }
    return scan_skip(scanner, left) || fail_malformed(shape, error);
}

static bool unpack_list(const Shape *shape, char **items, Scanner *scanner, Error *error)
{
    uint64_t count;
    if (!scan_array(scanner, &count) || count > shape->limit)
        return fail_malformed(shape, error);
    /* The array grows as items prove to be there, not by what the header claims. */
    for (size_t i = 0; i < count; i++) {
        *items = stbds_arrgrowf(*items, shape->item_size, 1, 0);
        stbds_header(*items)->length++;
        void *item = memset(*items + i * shape->item_size, 0, shape->item_size);
        if (!shape_unpack(shape->parts, item, scanner, error))
            return false;
    }
    return true;
}

bool shape_unpack(const Shape *shape, void *value, Scanner *scanner, Error *error)
{
    if (shape->kind == SHAPE_STRUCT)
        return unpack_struct(shape, value, scanner, error);
    if (shape->kind == SHAPE_LIST)
        return unpack_list(shape, value, scanner, error);
    return unpack_leaf(shape, value, scanner) || fail_malformed(shape, error);
}

void shape_free(const Shape *shape, void *value)
{
    char **pointer = value;
    if (shape->kind == SHAPE_STRING) {
        free(*pointer);
    } else if (shape->kind == SHAPE_BYTES) {
        buffer_free(value);
    } else if (shape->kind == SHAPE_STRUCT) {
        for (const Shape *field = shape->parts; field->kind != SHAPE_END; field++)
            shape_free(field, (char *)value + field->offset);
    } else if (shape->kind == SHAPE_LIST || shape->kind == SHAPE_EDGES) {
        for (size_t i = 0; shape->parts && i < arrlenu(*pointer); i++)
            shape_free(shape->parts, *pointer + i * shape->item_size);
        arrfree(*pointer);
    }
}
