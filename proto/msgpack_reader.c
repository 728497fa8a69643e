#include "proto/msgpack_reader.h"

enum { TAG_FALSE = 0xc2, TAG_TRUE = 0xc3, TAG_INT8 = 0xd0, TAG_INT32 = 0xd2, TAG_NEGATIVE = 0xe0 };

/* A family's number is either in its tag, or follows in twice the bytes for each later tag. */
typedef struct {
    uint8_t first_short_tag, short_tags;
    uint8_t first_long_tag, long_tags, first_width;
} Family;

static const Family UNSIGNED = {0x00, 128, 0xcc, 4, 1};
static const Family ARRAY = {0x90, 16, 0xdc, 2, 2};
static const Family STRING = {0xa0, 32, 0xd9, 3, 1};
static const Family BINARY = {0, 0, 0xc4, 3, 1};

static bool read_big_endian(MsgpackReader *reader, size_t width, uint64_t *value)
{
    if (reader->left < width)
        return false;
    reader->left -= width;
    for (*value = 0; width > 0; width--)
        *value = *value << 8 | *reader->next++;
    return true;
}

static bool read_family(MsgpackReader *reader, const Family *family, uint64_t *value)
{
    uint64_t tag;
    if (!read_big_endian(reader, 1, &tag))
        return false;
    *value = tag - family->first_short_tag;
    if (*value < family->short_tags)
        return true;
    uint64_t doublings = tag - family->first_long_tag;
    return doublings < family->long_tags &&
           read_big_endian(reader, (size_t)family->first_width << doublings, value);
}

bool msgpack_read_bool(MsgpackReader *reader, bool *value)
{
    uint64_t tag = 0;
    bool ok = read_big_endian(reader, 1, &tag) && (tag == TAG_FALSE || tag == TAG_TRUE);
    *value = tag == TAG_TRUE;
    return ok;
}

bool msgpack_read_unsigned(MsgpackReader *reader, uint64_t *value)
{
    return read_family(reader, &UNSIGNED, value);
}

bool msgpack_read_int32(MsgpackReader *reader, int32_t *value)
{
    uint8_t tag = reader->left > 0 ? *reader->next : 0;
    uint64_t bits;
    size_t width = 1;
    if (tag >= TAG_INT8 && tag <= TAG_INT32) {
        width <<= tag - TAG_INT8;
        reader->next++;
        reader->left--;
    } else if (tag < TAG_NEGATIVE) {
        if (!msgpack_read_unsigned(reader, &bits) || bits > INT32_MAX)
            return false;
        *value = (int32_t)bits;
        return true;
    }
    if (!read_big_endian(reader, width, &bits))
        return false;
    uint64_t sign = (UINT64_C(1) << 8 * width) / 2;
    *value = (int32_t)((int64_t)(bits ^ sign) - (int64_t)sign);
    return true;
}

bool msgpack_read_array(MsgpackReader *reader, uint64_t *count)
{
    return read_family(reader, &ARRAY, count) && *count <= reader->left;
}

static bool read_contents(MsgpackReader *reader, const Family *family, MsgpackReader *contents)
{
    uint64_t size;
    if (!read_family(reader, family, &size) || size > reader->left)
        return false;
    *contents = (MsgpackReader){reader->next, size};
    reader->next += size;
    reader->left -= size;
    return true;
}

bool msgpack_read_string(MsgpackReader *reader, MsgpackReader *contents)
{
    return read_contents(reader, &STRING, contents);
}

bool msgpack_read_binary(MsgpackReader *reader, MsgpackReader *contents)
{
    return read_contents(reader, &BINARY, contents);
}

static bool comes_next(MsgpackReader reader, const Family *family)
{
    uint64_t number;
    return read_family(&reader, family, &number);
}

/* Of an array it skips only the head, and sets `items`. */
static bool skip_head(MsgpackReader *reader, uint64_t *items)
{
    uint64_t number;
    MsgpackReader contents;
    if (comes_next(*reader, &ARRAY))
        return msgpack_read_array(reader, items);
    if (comes_next(*reader, &STRING))
        return msgpack_read_string(reader, &contents);
    if (comes_next(*reader, &BINARY))
        return msgpack_read_binary(reader, &contents);
    if (comes_next(*reader, &UNSIGNED))
        return msgpack_read_unsigned(reader, &number);
    if (reader->left > 0 && (*reader->next == TAG_FALSE || *reader->next == TAG_TRUE))
        return msgpack_read_bool(reader, &(bool){false});
    return msgpack_read_int32(reader, &(int32_t){0});
}

bool msgpack_skip(MsgpackReader *reader, uint64_t count)
{
    for (; count > 0; count--) {
        uint64_t items = 0;
        if (!skip_head(reader, &items))
            return false;
        count += items;
    }
    return true;
}
