/* Reads a seed's file as people save it, and gives the text of its clean twin: UTF-8, with plain
 * line ends, and without a byte order mark, a shebang or a test's container. */
#pragma once

#include "worker/seed/guide.h"

enum { SEED_MEBIBYTES_MAX = 4 };

/* Whether the name has one of the language's extensions, in any letter case. */
bool script_has_extension(const Guide *guide, const char *path);
/* Replaces the script. An error is the reason to skip the file, without its name. */
bool script_read(const Guide *guide, const char *path, Buffer *script, Error *error);
/* The first line that a shell pattern matches, without its end; or empty. */
Text script_find_line(Text script, const char *pattern);
