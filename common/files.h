/* Whole files and folders. Errors name the path. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/buffer.h"
#include "common/error.h"

bool file_exists(const char *path);
/* Appends the file to `contents`; one longer than `limit` bytes is an error. */
bool file_read(const char *path, size_t limit, Buffer *contents, Error *error);
/* The same for source code, which it decodes, less the carriage return at each line's end. */
bool file_read_source(const char *path, size_t limit, Buffer *contents, Error *error);
/* Replaces the file in one step: a reader finds the old contents or the new, never a part. */
bool file_write(const char *path, const void *bytes, size_t size, mode_t mode, Error *error);
/* The same, and once it returns, the new contents outlast a power cut. */
bool file_save(const char *path, const void *bytes, size_t size, mode_t mode, Error *error);
/* Renames a file that is on the disk, and waits until its new name is too. */
bool file_rename(const char *from, const char *to, Error *error);
/* Sets errno on failure. */
bool descriptor_write(int descriptor, const void *bytes, size_t size);
/* A negative descriptor is left alone. */
#define AUTO_CLOSE __attribute__((cleanup(auto_close)))
void auto_close(const int *descriptor);

/* The paths that start with `start`, as it stands, and go on as the glob() pattern says. They are
 * in order, in a growable array for strings_free(). */
char **paths_like(const char *start, const char *pattern);
/* By the time of their last change. */
void paths_sort_newest_first(char **paths);
/* Fills an empty string list with the names in a folder, in the order of their bytes. Sets errno on
 * failure. */
bool folder_list(const char *path, char ***names);
/* Makes the folder and its parents, unless they exist. */
bool folder_make(const char *path, Error *error);
/* Removes a folder with all that it holds, following no link. A missing one is no error. */
bool folder_remove(const char *path, Error *error);
