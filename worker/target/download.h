/* Downloads and their checksums. */
#pragma once

#include <stdatomic.h>

#include "common/error.h"

/* Saves a URL in a file. Progress goes to the log. It fails soon after `*cancelled` is set. */
bool download(const char *url, const char *path, const atomic_bool *cancelled, Error *error);
/* The file's SHA-256 in hexadecimal, for the caller to free. */
char *file_sha256(const char *path, Error *error);
