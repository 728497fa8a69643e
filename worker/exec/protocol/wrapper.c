#include "worker/exec/protocol/wrapper.h"

#include <ctype.h>
#include <stdio.h>

#include "common/config.h"
#include "common/files.h"
#include "common/memory.h"

enum { DEFINITIONS_SIZE_MAX = 1024 * 1024 };

#define MARK "{mark}"
#define SCRIPT "{script}"
#define QUERY "{question}"

static bool read_section(Wrapper *wrapper, const Config *config, const Build *build, Error *error)
{
    const char *file = config_get(config, "wrapper", "file");
    const char *call = config_get(config, "wrapper", "call");
    if (!file || !call)
        return fail(error,
                    "%s has no driver, so the language %s needs a 'file' and a 'call' in "
                    "[wrapper]",
                    build->target, build->language);
    if (!strstr(call, MARK) || !strstr(call, SCRIPT) || !strstr(call, QUERY)) {
        fail(error, "'call' needs " MARK ", " SCRIPT " and " QUERY);
        return config_blame(config, config_find(config, "wrapper", "call"), error);
    }
    wrapper->call = string_copy(call);
    char *path = string_format("%s/language/%s", build->folder, file);
    bool ok = file_read_source(path, DEFINITIONS_SIZE_MAX, &wrapper->definitions, error);
    free(path);
    return ok;
}

bool wrapper_read(Wrapper *wrapper, const Build *build, Error *error)
{
    *wrapper = (Wrapper){0};
    char *path = string_format("%s/language/language.ini", build->folder);
    Config config;
    bool ok = config_read(&config, path, NULL, error);
    if (ok) {
        ok = read_section(wrapper, &config, build, error);
        config_free(&config);
    }
    free(path);
    return ok;
}

void wrapper_free(Wrapper *wrapper)
{
    buffer_free(&wrapper->definitions);
    free(wrapper->call);
    *wrapper = (Wrapper){0};
}

void percent_encode(Text text, Buffer *encoded)
{
    static const char digits[] = "0123456789ABCDEF";
    static const bool special[] = {
        ['%'] = 1, ['"'] = 1, ['\''] = 1, ['\\'] = 1, ['$'] = 1, ['#'] = 1, ['@'] = 1, ['~'] = 0};
    buffer_reserve(encoded, 3 * text.size);
    char *to = encoded->data + encoded->size;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.bytes[i];
        if (byte >= ' ' && byte < COUNT_OF(special) && !special[byte]) {
            *to++ = (char)byte;
        } else {
            *to++ = '%';
            *to++ = digits[byte >> 4];
            *to++ = digits[byte & 0xf];
        }
    }
    *to = '\0';
    encoded->size = (size_t)(to - encoded->data);
}

static bool skip(const char **rest, const char *placeholder)
{
    bool is_there = strncmp(*rest, placeholder, strlen(placeholder)) == 0;
    *rest += is_there ? strlen(placeholder) : 0;
    return is_there;
}

void wrapper_add_call(Wrapper *wrapper, Text script, Text query, Buffer *source)
{
    /* Numbered, so that output which comes late is not taken for the next script's reply. */
    snprintf(wrapper->mark, sizeof wrapper->mark, "<specular %u>", ++wrapper->calls);
    for (const char *rest = wrapper->call; *rest;) {
        if (skip(&rest, MARK))
            buffer_add_string(source, wrapper->mark);
        else if (skip(&rest, SCRIPT))
            percent_encode(script, source);
        else if (skip(&rest, QUERY))
            percent_encode(query, source);
        else
            buffer_add_byte(source, *rest++);
    }
}

/* Takes what comes before the mark, and the mark, off the front of `rest`. */
static bool split_at_mark(const Wrapper *wrapper, Text *rest, Text *before)
{
    size_t size = strlen(wrapper->mark);
    const char *found = memmem(rest->bytes, rest->size, wrapper->mark, size);
    if (!found)
        return false;
    *before = (Text){rest->bytes, (size_t)(found - rest->bytes)};
    *rest = text_after(*rest, before->size + size);
    return true;
}

void wrapper_read_reply(const Wrapper *wrapper, Text printed, Run *run)
{
    enum { LINE_DIGITS_MAX = 8 };
    Text output;
    Text reply;
    if (!split_at_mark(wrapper, &printed, &output) || !split_at_mark(wrapper, &printed, &reply))
        return;
    Text line = text_split(&reply, '\n');
    run->outcome = line.size > 0 ? OUTCOME_RAISED : OUTCOME_RETURNED;
    for (size_t i = 0; i < MIN(line.size, LINE_DIGITS_MAX) && isdigit((uint8_t)line.bytes[i]); i++)
        run->line = run->line * 10 + (line.bytes[i] - '0');
    buffer_add_text(&run->error, text_split(&reply, '\n'));
    buffer_add_text(&run->query_result, reply);
}
