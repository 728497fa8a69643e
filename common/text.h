/* A view of bytes that something else owns. They may hold a NUL, and need not end in one. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "common/buffer.h"
#include "common/memory.h"

typedef struct {
    const char *bytes;
    size_t size;
} Text;

#define NO_TEXT ((Text){"", 0})

static inline Text text_of(const char *string)
{
    return (Text){string, strlen(string)};
}

static inline Text text_of_buffer(const Buffer *buffer)
{
    return (Text){buffer_string(buffer), buffer->size};
}

static inline bool text_equals(Text left, Text right)
{
    return left.size == right.size &&
           (left.size == 0 || memcmp(left.bytes, right.bytes, left.size) == 0);
}

static inline bool text_contains(Text text, Text part)
{
    return memmem(text.bytes, text.size, part.bytes, part.size) != NULL;
}

/* The place of the text among `count` names, or `count` if it is none of them. */
static inline size_t text_index(Text text, const char *const *names, size_t count)
{
    size_t index = 0;
    while (index < count && !text_equals(text, text_of(names[index])))
        index++;
    return index;
}

/* As a string, for the caller to free. */
static inline char *text_copy(Text text)
{
    return string_copy_part(text.bytes, text.size);
}

static inline Text text_after(Text text, size_t count)
{
    return (Text){text.bytes + count, text.size - count};
}

/* Takes what comes before the next separator, or all that is left, off the front of `rest`. */
static inline Text text_split(Text *rest, char separator)
{
    const char *found = memchr(rest->bytes, separator, rest->size);
    Text part = {rest->bytes, found ? (size_t)(found - rest->bytes) : rest->size};
    *rest = text_after(*rest, part.size + (found != NULL));
    return part;
}

/* Whether a word is among those of a list that has spaces between them. */
static inline bool text_lists(Text list, Text word)
{
    while (list.size > 0 && word.size > 0)
        if (text_equals(text_split(&list, ' '), word))
            return true;
    return false;
}

static inline void buffer_add_text(Buffer *buffer, Text text)
{
    buffer_add(buffer, text.bytes, text.size);
}

/* The text must not lie in the buffer. */
static inline void buffer_set_text(Buffer *buffer, Text text)
{
    buffer_clear(buffer);
    buffer_add_text(buffer, text);
}
