#include "worker/seed/read.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/encoding.h"
#include "common/files.h"

enum {
    SIZE_MAX_BYTES = SEED_MEBIBYTES_MAX * 1024 * 1024,
    EXTENSION_SIZE_MAX = 16,
    LINE_SIZE_MAX = 255,
};

bool script_is_named(const SeedConfig *seeds, const char *key, const char *path)
{
    const char *dot = strrchr(path, '.');
    char lower[EXTENSION_SIZE_MAX] = "";
    for (size_t i = 0; dot && dot[i + 1] && i + 1 < sizeof lower; i++)
        lower[i] = (char)tolower((unsigned char)dot[i + 1]);
    return seed_config_lists(seeds, "files", key, text_of(lower));
}

bool script_has_extension(const SeedConfig *seeds, const char *path)
{
    return script_is_named(seeds, "extensions", path) || script_is_named(seeds, "container", path);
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

static bool unpack(const SeedConfig *seeds, Script *script, Error *error)
{
    Text whole = text_of_buffer(&script->text);
    Text opening = script_find_line(whole, config_get(&seeds->config, "files", "opening"));
    if (opening.size == 0)
        return fail(error, "has no section with a script");
    Text rest = text_after(whole, (size_t)(opening.bytes - whole.bytes) + opening.size + 1);
    Text closing = script_find_line(rest, config_get(&seeds->config, "files", "closing"));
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

bool script_read(const SeedConfig *seeds, const char *path, Script *script, Error *error)
{
    Buffer bytes = {0};
    Buffer decoded = {0};
    buffer_clear(&script->text);
    *script = (Script){script->text, .line = 1};
    bool ok = read_bytes(path, &bytes, error) &&
              encoding_decode(text_of_buffer(&bytes), &decoded, error) &&
              encoding_check_text(text_of_buffer(&decoded), error);
    add_plain_lines(&script->text, text_of_buffer(&decoded));
    buffer_free(&bytes);
    buffer_free(&decoded);
    if (ok && script->text.size == 0)
        return fail(error, "is empty");
    if (ok && script_is_named(seeds, "container", path))
        ok = unpack(seeds, script, error);
    Text rest = text_of_buffer(&script->text);
    if (ok && strncmp(rest.bytes, "#!", 2) == 0) {
        text_split(&rest, '\n');
        keep_only(script, rest);
    }
    return ok;
}
