#include "worker/target/c_source.h"

#include <ctype.h>
#include <fnmatch.h>

#include "common/containers.h"
#include "common/files.h"

enum { SOURCE_SIZE_MAX = 32 * 1024 * 1024 };

bool c_source_is_named(const char *path)
{
    return fnmatch("*.@([chyl]|[ch]pp|[ch]xx|cc|hh|inc|inl|def|re)", path, FNM_EXTMATCH) == 0;
}

/* Of the comment or the literal that starts here, or 0. */
static size_t prose_size(const char *at)
{
    if (at[0] == '/' && at[1] == '/')
        return strcspn(at, "\n");
    if (at[0] == '/' && at[1] == '*') {
        const char *end = strstr(at + 2, "*/");
        return end ? (size_t)(end + 2 - at) : strlen(at);
    }
    if (*at != '"' && *at != '\'')
        return 0;
    size_t size = 1;
    while (at[size] && at[size] != *at && at[size] != '\n')
        size += at[size] == '\\' && at[size + 1] ? 2 : 1;
    return size + (at[size] == *at);
}

void c_source_read(CSource *source, const char *path)
{
    *source = (CSource){0};
    Error missing;
    if (!file_read(path, SOURCE_SIZE_MAX, &source->text, &missing))
        buffer_clear(&source->text);
    const char *text = buffer_string(&source->text);
    char *code = source->code = string_copy(text);
    for (size_t at = 0, size; code[at]; at += MAX(size, 1))
        if ((size = prose_size(text + at)) > 0)
            memset(code + at, ' ', size);
    size_t start = 0;
    for (; text[start]; start += text[start] == '\n') {
        arrput(source->starts, start);
        start += strcspn(text + start, "\n");
    }
    arrput(source->starts, start);
}

void c_source_free(CSource *source)
{
    buffer_free(&source->text);
    free(source->code);
    arrfree(source->starts);
}

uint32_t c_source_line_count(const CSource *source)
{
    return (uint32_t)arrlenu(source->starts) - 1;
}

static Text line_in(const CSource *source, const char *bytes, uint32_t line)
{
    if (line == 0 || line > c_source_line_count(source))
        return NO_TEXT;
    Text text = {bytes + source->starts[line - 1], source->starts[line] - source->starts[line - 1]};
    while (text.size > 0 && isspace((unsigned char)text.bytes[text.size - 1]))
        text.size--;
    return text;
}

Text c_source_text(const CSource *source, uint32_t line)
{
    return line_in(source, buffer_string(&source->text), line);
}

Text c_source_code(const CSource *source, uint32_t line)
{
    return line_in(source, source->code, line);
}

static bool is_name_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

/* The place of the first of these bytes, or the size. */
static size_t find_any(Text code, const char *bytes)
{
    size_t at = 0;
    while (at < code.size && !strchr(bytes, code.bytes[at]))
        at++;
    return at;
}

static bool has_any(Text code, const char *bytes)
{
    return find_any(code, bytes) < code.size;
}

Text c_take_name(Text *code)
{
    while (code->size > 0) {
        size_t size = 0;
        while (size < code->size && is_name_byte(code->bytes[size]))
            size++;
        Text word = {code->bytes, size};
        *code = text_after(*code, MAX(size, 1));
        if (size > 0 && !isdigit((unsigned char)word.bytes[0]))
            return word;
    }
    return NO_TEXT;
}

static bool starts_definition(Text code)
{
    return code.size > 0 && is_name_byte(code.bytes[0]);
}

bool c_source_ends_definition(const CSource *source, uint32_t line)
{
    Text code = c_source_code(source, line);
    return (code.size > 0 && code.bytes[0] == '}') ||
           (starts_definition(code) && has_any(code, "}"));
}

bool c_source_may_be_head(const CSource *source, uint32_t line)
{
    Text code = c_source_code(source, line);
    return code.size > 0 && !has_any(code, ";}#\\");
}

static bool is_continued(Text code)
{
    return code.size > 0 && code.bytes[code.size - 1] == '\\';
}

Text c_source_macro(const CSource *source, uint32_t line)
{
    while (is_continued(c_source_code(source, line - 1)))
        line--;
    Text code = c_source_code(source, line);
    bool is_macro = has_any(code, "#") && text_equals(c_take_name(&code), text_of("define"));
    return is_macro ? c_take_name(&code) : NO_TEXT;
}

static Text declared_on(Text code)
{
    Text name = NO_TEXT;
    code.size = find_any(code, "([={;,");
    for (Text next; (next = c_take_name(&code)).size > 0;)
        name = next;
    return name;
}

Text c_source_declared(const CSource *source, uint32_t line)
{
    Text own = c_source_code(source, line);
    if (has_any(own, "#"))
        return NO_TEXT;
    uint32_t head = line;
    while (head > 1 && !starts_definition(c_source_code(source, head)) &&
           !c_source_ends_definition(source, head - 1))
        head--;
    Text code = c_source_code(source, head);
    Text name = declared_on(has_any(code, "(=") ? code : own);
    /* A function's type may have a line of its own. */
    return head < line || has_any(own, "([={;,") ? name : NO_TEXT;
}
