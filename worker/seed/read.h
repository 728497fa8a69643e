/* Reads a seed's file and normalizes it: decoded, with LF line ends, and without a byte order mark,
 * a shebang or a container such as a .phpt file's other sections. */
#pragma once

#include "worker/language/seed_config.h"

enum { SEED_MEBIBYTES_MAX = 4 };

typedef struct {
    Buffer text;
    size_t offset; /* the last that script_line_at() was given */
    long line;     /* the file's line at that offset */
} Script;

/* Whether the name has one of the extensions that a key of [files] lists, in any letter case. */
bool script_is_named(const SeedConfig *seeds, const char *key, const char *path);
/* The same, for those of a script or of its container. */
bool script_has_extension(const SeedConfig *seeds, const char *path);
/* Replaces the script. An error is the reason to skip the file, without its name. */
bool script_read(const SeedConfig *seeds, const char *path, Script *script, Error *error);
/* The file's line that holds an offset in the text. Offsets must come in rising order. */
long script_line_at(Script *script, size_t offset);
/* The first line that a shell pattern matches, without its end; or empty. */
Text script_find_line(Text script, const char *pattern);
