/* Whole files and folders. Errors name the path. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/buffer.h"
#include "common/error.h"

bool file_exists(const char *path);
/* Appends the file to `contents`; one longer than `limit` bytes is an error. */
bool file_read(const char *path, size_t limit, Buffer *contents, Error *error);
/* Replaces the file in one step: a reader finds the old contents or the new, never a part. */
bool file_write(const char *path, const void *bytes, size_t size, mode_t mode, Error *error);

/* Makes the folder and its parents, unless they exist. */
bool folder_make(const char *path, Error *error);
/* Removes a folder with all that it holds, following no link. A missing one is no error. */
bool folder_remove(const char *path, Error *error);
