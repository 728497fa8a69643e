/* The characters that must not reach a reader as they are: those that a terminal obeys, and those
 * that change the order in which the text around them is shown. */
#pragma once

#include <stdint.h>

#include "common/text.h"

typedef struct {
    uint32_t code;
    size_t size;
    bool is_cut; /* the text ends within what may be a longer character */
} Character;

/* Of a text that is not empty. A byte that starts no UTF-8 sequence is a character by itself, as it
 * is to a terminal that reads Latin-1. */
static inline Character first_character(Text text)
{
    const uint8_t *bytes = (const uint8_t *)text.bytes;
    size_t size = *bytes < 0xc2 || *bytes > 0xf4 ? 1 : *bytes < 0xe0 ? 2 : *bytes < 0xf0 ? 3 : 4;
    uint32_t code = size == 1 ? *bytes : *bytes & (0x7f >> size);
    for (size_t i = 1; i < size; i++) {
        if (i == text.size || (bytes[i] & 0xc0) != 0x80)
            return (Character){*bytes, 1, i == text.size};
        code = code << 6 | (bytes[i] & 0x3f);
    }
    return (Character){code, size};
}

/* C0 but for tab and newline, DEL, C1, Unicode's line separators and its bidirectional controls. */
static inline bool is_control(uint32_t code)
{
    return (code < ' ' && code != '\t' && code != '\n') || (code >= 0x7f && code <= 0x9f) ||
           code == 0x61c || code == 0x200e || code == 0x200f ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

static inline bool has_controls(Text text)
{
    for (; text.size > 0; text = text_after(text, first_character(text).size))
        if (is_control(first_character(text).code))
            return true;
    return false;
}

/* Moves the first character of `rest` to the buffer, a control as "?". */
static inline void move_harmless_character(Text *rest, Buffer *buffer)
{
    Character character = first_character(*rest);
    buffer_add_text(buffer, is_control(character.code) ? text_of("?")
                                                       : (Text){rest->bytes, character.size});
    *rest = text_after(*rest, character.size);
}
