#include "worker/report/text.h"

#include <ctype.h>
#include <fnmatch.h>

#include "common/buffer.h"
#include "common/containers.h"

enum { LINE_SIZE_MAX = 1000, ESCAPE = 0x1b };

bool text_starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *text_following(const char *text, const char *marker)
{
    const char *found = strstr(text, marker);
    return found ? found + strlen(marker) : NULL;
}

bool text_matches(const char *text, char *const *patterns)
{
    array_each (pattern, patterns)
        if (fnmatch(*pattern, text, 0) == 0)
            return true;
    return false;
}

/* Skips a whole colour code. Of any other escape, only harmless text is left. */
static const char *skip_escape(const char *at, const char *end)
{
    if (++at == end || *at != '[')
        return at;
    for (at++; at < end && *at >= '0' && *at <= '?';)
        at++;
    return at < end && isalpha((unsigned char)*at) ? at + 1 : at;
}

static char *printable(const char *at, const char *end)
{
    Buffer line = {0};
    while (at < end) {
        if (*at == ESCAPE) {
            at = skip_escape(at, end);
            continue;
        }
        char byte = *at++;
        if (byte >= ' ' && byte <= '~')
            buffer_add_byte(&line, byte);
        else if (byte != '\r')
            buffer_add_byte(&line, byte == '\t' ? ' ' : '?');
    }
    char *text = string_copy(buffer_string(&line));
    buffer_free(&line);
    return text;
}

char **text_lines(const char *bytes, size_t size)
{
    char **lines = NULL;
    for (size_t start = 0; start < size;) {
        const char *newline = memchr(bytes + start, '\n', size - start);
        size_t end = newline ? (size_t)(newline - bytes) : size;
        /* A report may begin at the end of a long line of the script's own. */
        if (end - start > LINE_SIZE_MAX)
            start = end - LINE_SIZE_MAX;
        arrput(lines, printable(bytes + start, bytes + end));
        start = end + 1;
    }
    return lines;
}

char *text_without_paths(const char *line)
{
    char *copy = string_copy(line);
    char *to = copy;
    for (const char *at = line; *at;) {
        if (*at == '/' && (at == line || strchr(" '\"`([<=:,", at[-1]))) {
            size_t size = strcspn(at, " '\"`)]>:,");
            const char *last = memrchr(at, '/', size);
            if (last > at)
                at = last + 1;
        }
        if (*at)
            *to++ = *at++;
    }
    *to = '\0';
    return copy;
}

char *text_masked(const char *line)
{
    char *copy = string_copy(line);
    char *to = copy;
    for (const char *at = line; *at;) {
        bool begins_word = at == line || !(isalnum((unsigned char)at[-1]) || at[-1] == '_');
        const char *closing = strchr("'\"", *at) ? strchr(at + 1, *at) : NULL;
        if (begins_word && closing) {
            at = closing + 1;
        } else if (begins_word && isdigit((unsigned char)at[*at == '-'])) {
            for (at++; isalnum((unsigned char)*at);)
                at++;
        } else {
            *to++ = *at++;
        }
    }
    *to = '\0';
    return copy;
}

const char *text_without_program(const char *message)
{
    return strstr(message, ": Assertion `") ? text_following(message, ": ") : message;
}
