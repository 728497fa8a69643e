#include "common/strlist.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/buffer.h"
#include "common/containers.h"
#include "common/files.h"

void strlist_add(char ***words, const char *format, ...)
{
    char *word;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&word, format, arguments) < 0)
        abort();
    va_end(arguments);
    arrput(*words, word);
}

void strlist_extend(char ***words, char **more)
{
    array_each (word, more)
        arrput(*words, string_copy(*word));
}

void strlist_split(char ***words, const char *text, const char *separators)
{
    while (text && *(text += strspn(text, separators))) {
        size_t length = strcspn(text, separators);
        arrput(*words, string_copy_part(text, length));
        text += length;
    }
}

void strlist_from_config(char ***words, const Config *config, const char *section, const char *key,
                         const char *separators)
{
    array_each (entry, config->entries)
        if (config_entry_is(entry, section, key))
            strlist_split(words, entry->value, separators);
}

void strlist_from_folder(char ***words, const char *folder, const char *pattern)
{
    AUTO_FREE char *start = string_format("%s/", folder);
    AUTO_STRINGS char **found = paths_like(start, pattern);
    strlist_extend(words, found);
}

bool strlist_contain(char **words, const char *word)
{
    array_each (other, words)
        if (strcmp(*other, word) == 0)
            return true;
    return false;
}

static int compare_words(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

void strlist_sort(char **words)
{
    if (words)
        qsort(words, arrlenu(words), sizeof *words, compare_words);
}

char *strlist_join(char **words, const char *separator)
{
    Buffer text = {0};
    array_each (word, words)
        buffer_printf(&text, "%s%s", word == words ? "" : separator, *word);
    return buffer_take(&text);
}

void strlist_replace(char **list, const char *from, const char *to)
{
    array_each (word, list) {
        Buffer replaced = {0};
        const char *rest = *word;
        for (const char *at; (at = strstr(rest, from)); rest = at + strlen(from))
            buffer_printf(&replaced, "%.*s%s", (int)(at - rest), rest, to);
        buffer_printf(&replaced, "%s", rest);
        free(*word);
        *word = buffer_take(&replaced);
    }
}
