#include "worker/target/prelude_edit.h"

#include <ctype.h>

static Text trimmed(Text text)
{
    while (text.size > 0 && isspace((unsigned char)text.bytes[0]))
        text = text_after(text, 1);
    while (text.size > 0 && isspace((unsigned char)text.bytes[text.size - 1]))
        text.size--;
    return text;
}

static Text indent_of(Text line)
{
    size_t size = 0;
    while (size < line.size && isblank((unsigned char)line.bytes[size]))
        size++;
    return (Text){line.bytes, size};
}

static Text after_header(Text source, const char *header)
{
    Text rest = source;
    return text_equals(trimmed(text_split(&rest, '\n')), text_of(header)) ? rest : source;
}

static Text without_outer_blank_lines(Text source)
{
    Text inner = trimmed(source);
    const char *start = inner.bytes;
    while (start > source.bytes && start[-1] != '\n')
        start--;
    return (Text){start, inner.size + (size_t)(inner.bytes - start)};
}

/* Puts the part's lines in the place of `old`, which lies in the prelude, and indents them alike.
 */
static void splice(Buffer *prelude, Text old, Text part, size_t part_indent)
{
    Buffer edited = {0};
    buffer_add(&edited, buffer_string(prelude), (size_t)(old.bytes - buffer_string(prelude)));
    if (edited.size > 0 && edited.data[edited.size - 1] != '\n')
        buffer_add_byte(&edited, '\n');
    while (part.size > 0) {
        Text line = text_split(&part, '\n');
        buffer_add_text(&edited, indent_of(old));
        buffer_add_text(&edited, text_after(line, MIN(part_indent, indent_of(line).size)));
        buffer_add_byte(&edited, '\n');
    }
    const char *after = old.bytes + old.size;
    buffer_add(&edited, after, prelude->size - (size_t)(after - buffer_string(prelude)));
    buffer_free(prelude);
    *prelude = edited;
}

/* A definition ends with its `closing` line, such as `end`. If that is empty, as in Python, it ends
 * with the last line that is indented deeper than its first. */
static Text definition_at(Text source, Text closing)
{
    Text rest = source;
    size_t indent = indent_of(text_split(&rest, '\n')).size;
    const char *end = rest.bytes;
    while (rest.size > 0) {
        Text line = text_split(&rest, '\n');
        Text words = trimmed(line);
        if (words.size == 0)
            continue;
        if (indent_of(line).size > indent)
            end = rest.bytes;
        else if (text_equals(words, closing))
            return (Text){source.bytes, (size_t)(rest.bytes - source.bytes)};
        else if (closing.size == 0 || indent_of(line).size < indent)
            break;
    }
    return closing.size > 0 ? NO_TEXT : (Text){source.bytes, (size_t)(end - source.bytes)};
}

static Text closing_of(Text definition)
{
    const char *newline = memrchr(definition.bytes, '\n', definition.size);
    Text last =
        newline ? text_after(definition, (size_t)(newline + 1 - definition.bytes)) : NO_TEXT;
    return indent_of(last).size == indent_of(definition).size ? trimmed(last) : NO_TEXT;
}

static bool replace(Buffer *prelude, Text part, Error *error)
{
    Text lines = part = without_outer_blank_lines(part);
    Text first = trimmed(text_split(&lines, '\n')), closing = closing_of(part), old = NO_TEXT;
    if (first.size == 0)
        return fail(error, "the file is empty");
    int matches = 0;
    for (Text rest = text_of_buffer(prelude); rest.size > 0;) {
        Text here = rest;
        if (text_equals(trimmed(text_split(&rest, '\n')), first) && matches++ == 0)
            old = definition_at(here, closing);
    }
    if (matches != 1)
        return fail(error,
                    "the file must begin with a line that the prelude has once, and it has "
                    "'%.*s' %d times",
                    (int)first.size, first.bytes, matches);
    if (old.size == 0)
        return fail(error,
                    "the file must hold one definition, but the prelude's does not end "
                    "with '%.*s'",
                    (int)closing.size, closing.bytes);
    splice(prelude, old, part, indent_of(part).size);
    return true;
}

bool prelude_edit(Buffer *prelude, const char *edit, Text part, const char *header, Error *error)
{
    Text whole = text_of_buffer(prelude);
    part = after_header(part, header);
    if (strcmp(edit, "replace") == 0)
        return replace(prelude, part, error);
    if (strcmp(edit, "before") == 0)
        splice(prelude, (Text){after_header(whole, header).bytes, 0}, part, 0);
    else if (strcmp(edit, "after") == 0)
        splice(prelude, text_after(whole, whole.size), part, 0);
    else
        return fail(error, "'%s' is none of before, after and replace", edit);
    return true;
}
