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

static bool scan_big_endian(Scanner *scanner, size_t width, uint64_t *value)
{
    if (scanner->left < width)
        return false;
    scanner->left -= width;
    for (*value = 0; width > 0; width--)
        *value = *value << 8 | *scanner->next++;
    return true;
}

static bool scan_family(Scanner *scanner, const Family *family, uint64_t *value)
{
    uint64_t tag;
    if (!scan_big_endian(scanner, 1, &tag))
        return false;
    *value = tag - family->first_short_tag;
    if (*value < family->short_tags)
        return true;
    uint64_t doublings = tag - family->first_long_tag;
    return doublings < family->long_tags &&
           scan_big_endian(scanner, (size_t)family->first_width << doublings, value);
}

bool scan_bool(Scanner *scanner, bool *value)
{
    uint64_t tag = 0;
    bool ok = scan_big_endian(scanner, 1, &tag) && (tag == TAG_FALSE || tag == TAG_TRUE);
    *value = tag == TAG_TRUE;
    return ok;
}

bool scan_unsigned(Scanner *scanner, uint64_t *value)
{
    return scan_family(scanner, &UNSIGNED, value);
}

bool scan_int32(Scanner *scanner, int32_t *value)
{
    uint8_t tag = scanner->left > 0 ? *scanner->next : 0;
    uint64_t bits;
    size_t width = 1;
    if (tag >= TAG_INT8 && tag <= TAG_INT32) {
        width <<= tag - TAG_INT8;
        scanner->next++;
        scanner->left--;
    } else if (tag < TAG_NEGATIVE) {
        if (!scan_unsigned(scanner, &bits) || bits > INT32_MAX)
            return false;
        *value = (int32_t)bits;
        return true;
    }
    if (!scan_big_endian(scanner, width, &bits))
        return false;
    uint64_t sign = (UINT64_C(1) << 8 * width) / 2;
    *value = (int32_t)((int64_t)(bits ^ sign) - (int64_t)sign);
    return true;
}

bool scan_array(Scanner *scanner, uint64_t *count)
{
    return scan_family(scanner, &ARRAY, count) && *count <= scanner->left;
}

static bool scan_contents(Scanner *scanner, const Family *family, Scanner *contents)
{
    uint64_t size;
    if (!scan_family(scanner, family, &size) || size > scanner->left)
        return false;
    *contents = (Scanner){scanner->next, size};
    scanner->next += size;
    scanner->left -= size;
    return true;
}

bool scan_string(Scanner *scanner, Scanner *contents)
{
    return scan_contents(scanner, &STRING, contents);
}

bool scan_binary(Scanner *scanner, Scanner *contents)
{
    return scan_contents(scanner, &BINARY, contents);
}

static bool comes_next(Scanner scanner, const Family *family)
{
    uint64_t number;
    return scan_family(&scanner, family, &number);
}

/* Of an array it skips only the head, and sets `items`. */
static bool skip_head(Scanner *scanner, uint64_t *items)
{
    uint64_t number;
    Scanner contents;
    if (comes_next(*scanner, &ARRAY))
        return scan_array(scanner, items);
    if (comes_next(*scanner, &STRING))
        return scan_string(scanner, &contents);
    if (comes_next(*scanner, &BINARY))
        return scan_binary(scanner, &contents);
    if (comes_next(*scanner, &UNSIGNED))
        return scan_unsigned(scanner, &number);
    if (scanner->left > 0 && (*scanner->next == TAG_FALSE || *scanner->next == TAG_TRUE))
        return scan_bool(scanner, &(bool){false});
    return scan_int32(scanner, &(int32_t){0});
}

bool scan_skip(Scanner *scanner, uint64_t count)
{
    for (; count > 0; count--) {
        uint64_t items = 0;
        if (!skip_head(scanner, &items))
            return false;
        count += items;
    }
    return true;
}
