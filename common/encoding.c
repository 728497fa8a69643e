#include "common/encoding.h"

#include <ctype.h>
#include <iconv.h>
#include <stdint.h>

#include "common/files.h"

enum {
    UTF8_GROWTH = 2,
    /* Scripts do have a control character here and there in their strings. */
    BYTES_PER_CONTROL = 32,
};

static const struct {
    Text mark;
    const char *encoding; /* NULL if there is nothing to convert */
} byte_order_marks[] = {
    {{"\xff\xfe\0\0", 4}, "UTF-32LE"},
    {{"\0\0\xfe\xff", 4}, "UTF-32BE"},
    {{"\xff\xfe", 2}, "UTF-16LE"},
    {{"\xfe\xff", 2}, "UTF-16BE"},
    {{"\xef\xbb\xbf", 3}},
    {{"", 0}},
};

static bool convert(Text bytes, const char *encoding, Buffer *text, Error *error)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return fail_errno(error, "cannot be converted from %s", encoding);
    size_t room = bytes.size * UTF8_GROWTH;
    buffer_reserve(text, room);
    char *in = (char *)bytes.bytes;
    char *out = text->data + text->size;
    bool ok = iconv(converter, &in, &bytes.size, &out, &room) != (size_t)-1;
    *out = '\0';
    text->size = (size_t)(out - text->data);
    iconv_close(converter);
    return ok || fail(error, "is not the %s that its byte order mark says", encoding);
}

static bool starts_with(Text bytes, Text mark)
{
    return bytes.size >= mark.size && memcmp(bytes.bytes, mark.bytes, mark.size) == 0;
}

bool encoding_decode(Text bytes, Buffer *text, Error *error)
{
    size_t row = 0;
    while (!starts_with(bytes, byte_order_marks[row].mark))
        row++;
    bytes = text_after(bytes, byte_order_marks[row].mark.size);
    if (byte_order_marks[row].encoding)
        return convert(bytes, byte_order_marks[row].encoding, text, error);
    buffer_add_text(text, bytes);
    return true;
}

bool encoding_read_file(const char *path, size_t limit, Buffer *text, Error *error)
{
    AUTO_BUFFER Buffer bytes = {0};
    Error reason;
    return file_read(path, limit, &bytes, error) &&
           (encoding_decode(text_of_buffer(&bytes), text, &reason) ||
            fail(error, "%s %s", path, reason.message));
}

bool encoding_check_text(Text text, Error *error)
{
    size_t controls = 0;
    for (size_t i = 0; i < text.size; i++)
        controls += iscntrl((unsigned char)text.bytes[i]) && !isspace((unsigned char)text.bytes[i]);
    return controls * BYTES_PER_CONTROL <= text.size ||
           fail(error, "is binary, or UTF-16 without a byte order mark");
}
