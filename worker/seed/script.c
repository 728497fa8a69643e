#include "worker/seed/script.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"

enum {
    SIZE_MAX_BYTES = SEED_MEBIBYTES_MAX * 1024 * 1024,
    EXTENSION_SIZE_MAX = 16,
    LINE_SIZE_MAX = 255,
    UTF8_GROWTH = 3,
    /* Scripts do have a control character here and there in their strings. */
    BYTES_PER_CONTROL = 32,
};

static const struct {
    Text mark;
    const char *encoding;
} byte_order_marks[] = {
    {{"\xef\xbb\xbf", 3}, "UTF-8"},    {{"\xff\xfe\0\0", 4}, "UTF-32LE"},
    {{"\0\0\xfe\xff", 4}, "UTF-32BE"}, {{"\xff\xfe", 2}, "UTF-16LE"},
    {{"\xfe\xff", 2}, "UTF-16BE"},
};

bool script_is_named(const Guide *guide, const char *key, const char *path)
{
    const char *dot = strrchr(path, '.');
    char lower[EXTENSION_SIZE_MAX] = "";
    for (size_t i = 0; dot && dot[i + 1] && i + 1 < sizeof lower; i++)
        lower[i] = (char)tolower((unsigned char)dot[i + 1]);
    return guide_lists(guide, "files", key, text_of(lower));
}

bool script_has_extension(const Guide *guide, const char *path)
{
    return script_is_named(guide, "extensions", path) || script_is_named(guide, "container", path);
}

static bool convert(Text bytes, const char *encoding, Buffer *text)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return false;
    size_t room = bytes.size * UTF8_GROWTH;
    char *converted = allocate(room + 1);
    char *in = (char *)bytes.bytes;
    char *out = converted;
    bool ok = iconv(converter, &in, &bytes.size, &out, &room) != (size_t)-1;
    if (ok)
        buffer_add(text, converted, (size_t)(out - converted));
    free(converted);
    iconv_close(converter);
    return ok;
}

static bool is_binary(Text bytes)
{
    size_t controls = 0;
    for (size_t i = 0; i < bytes.size; i++)
        controls +=
            iscntrl((unsigned char)bytes.bytes[i]) && !isspace((unsigned char)bytes.bytes[i]);
    return controls * BYTES_PER_CONTROL > bytes.size;
}

static bool decode(const char *path, Text bytes, Buffer *text, Error *error)
{
    for (size_t i = 0; i < COUNT_OF(byte_order_marks); i++) {
        Text mark = byte_order_marks[i].mark;
        const char *encoding = byte_order_marks[i].encoding;
        if (bytes.size >= mark.size && memcmp(bytes.bytes, mark.bytes, mark.size) == 0)
            return convert(text_after(bytes, mark.size), encoding, text) ||
                   fail(error, "is not the %s that its byte order mark says", encoding);
    }
    if (is_binary(bytes))
        return fail(error, "is binary, or UTF-16 without a byte order mark");
    if (convert(bytes, "UTF-8", text))
        return true;
    log_line(LOG_WARNING, "%s is not UTF-8; reading it as Windows-1252", path);
    return convert(bytes, "WINDOWS-1252", text) || convert(bytes, "ISO-8859-1", text) ||
           fail(error, "is not UTF-8");
}

static void add_plain_lines(Buffer *script, Text text)
{
    for (size_t i = 0; i < text.size; i++) {
        bool is_return = text.bytes[i] == '\r';
        if (!is_return || i + 1 == text.size || text.bytes[i + 1] != '\n')
            buffer_add_byte(script, (char)(is_return ? '\n' : text.bytes[i]));
    }
    if (script->size > 0 && script->data[script->size - 1] != '\n')
        buffer_add_byte(script, '\n');
}

Text script_find_line(Text script, const char *pattern)
{
    while (pattern && script.size > 0) {
        Text line = text_split(&script, '\n');
        char copy[LINE_SIZE_MAX + 1] = "";
        memcpy(copy, line.bytes, MIN(line.size, LINE_SIZE_MAX));
        if (line.size > 0 && fnmatch(pattern, copy, 0) == 0)
            return line;
    }
    return NO_TEXT;
}

long script_line_at(Script *script, size_t offset)
{
    for (; script->offset < MIN(offset, script->text.size); script->offset++)
        script->line += script->text.data[script->offset] == '\n';
    return script->line;
}

static void keep_only(Script *script, Text part)
{
    script_line_at(script, (size_t)(part.bytes - script->text.data));
    script->offset = 0;
    memmove(script->text.data, part.bytes, part.size);
    buffer_truncate(&script->text, part.size);
}

static bool unpack(const Guide *guide, Script *script, Error *error)
{
    Text whole = text_of_buffer(&script->text);
    Text opening = script_find_line(whole, config_get(&guide->config, "files", "opening"));
    if (opening.size == 0)
        return fail(error, "has no section with a script");
    Text rest = text_after(whole, (size_t)(opening.bytes - whole.bytes) + opening.size + 1);
    Text closing = script_find_line(rest, config_get(&guide->config, "files", "closing"));
    keep_only(script,
              closing.size > 0 ? (Text){rest.bytes, (size_t)(closing.bytes - rest.bytes)} : rest);
    return true;
}

static bool read_bytes(const char *path, Buffer *bytes, Error *error)
{
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return errno == ELOOP ? fail(error, "is a loop of links")
                              : fail_errno(error, "cannot be read");
    if (!S_ISREG(status.st_mode))
        return fail(error, "is not a regular file");
    if (status.st_size > SIZE_MAX_BYTES)
        return fail(error, "is larger than %d MiB", SEED_MEBIBYTES_MAX);
    return file_read(path, SIZE_MAX_BYTES, bytes, error);
}

bool script_read(const Guide *guide, const char *path, Script *script, Error *error)
{
    Buffer bytes = {0};
    Buffer decoded = {0};
    buffer_clear(&script->text);
    *script = (Script){script->text, .line = 1};
    bool ok =
        read_bytes(path, &bytes, error) && decode(path, text_of_buffer(&bytes), &decoded, error);
    add_plain_lines(&script->text, text_of_buffer(&decoded));
    buffer_free(&bytes);
    buffer_free(&decoded);
    if (ok && script->text.size == 0)
        return fail(error, "is empty");
    if (ok && script_is_named(guide, "container", path))
        ok = unpack(guide, script, error);
    Text rest = text_of_buffer(&script->text);
    if (ok && strncmp(rest.bytes, "#!", 2) == 0) {
        text_split(&rest, '\n');
        keep_only(script, rest);
    }
    return ok;
}
