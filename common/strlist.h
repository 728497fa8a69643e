/* Lists of words, such as arguments and patterns: growable arrays of strings, which are released
 * with strings_free(). */
#pragma once

#include <stdbool.h>

#include "common/config.h"

#define BLANKS " \t\r\n"

void strlist_add(char ***words, const char *format, ...) PRINTF_LIKE(2);
void strlist_extend(char ***words, char **more);
/* Adds each word of `text`, which may be NULL. */
void strlist_split(char ***words, const char *text, const char *separators);
/* Adds every value of a key, split at `separators`: "" keeps each value whole. */
void strlist_from_config(char ***words, const Config *config, const char *section, const char *key,
                         const char *separators);
/* Adds the paths of the files in `folder` that match a pattern, in order. */
void strlist_from_folder(char ***words, const char *folder, const char *pattern);

bool strlist_contain(char **words, const char *word);
void strlist_sort(char **words);
char *strlist_join(char **words, const char *separator);
/* Replaces each `from` in every string. */
void strlist_replace(char **list, const char *from, const char *to);
