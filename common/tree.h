/* A file, or a folder with all that it holds. A link is followed only if it is the root. */
#pragma once

#include <stdint.h>

#include "common/error.h"

bool path_exists(const char *format, ...) PRINTF_LIKE(1);
bool path_is_folder(const char *path);
/* What follows the folder and a slash in the path, or NULL. It compares text, and takes NULL. */
const char *path_below(const char *path, const char *folder);

/* Extends `hash` by the names, contents and execute bits, but for the paths within the root that
 * fit `skipped`: an extended fnmatch pattern, or NULL. The root's own name does not count. */
bool tree_hash(const char *path, const char *skipped, uint64_t *hash, Error *error);
/* Copies with the times that `make` goes by. Folders that exist already are filled. */
bool tree_copy(const char *from, const char *to, Error *error);
/* Writes it to the disk, so that a power cut after it is renamed cannot leave its files empty. */
bool tree_flush(const char *path, Error *error);
