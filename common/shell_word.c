#include "common/shell_word.h"

#include <ctype.h>

void add_shell_word(Buffer *line, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-./:@,";
    if (*word && !word[strspn(word, plain)]) {
        buffer_add_string(line, word);
        return;
    }
    buffer_add_byte(line, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            buffer_add_string(line, "'\\'");
        /* After a blank, it would start a comment in a file of settings. */
        if (*word == '#' && isblank((unsigned char)line->data[line->size - 1]))
            buffer_add_string(line, "''");
        buffer_add_byte(line, *word);
    }
    buffer_add_byte(line, '\'');
}
