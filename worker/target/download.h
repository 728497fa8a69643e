#pragma once

#include "common/error.h"

/* Saves a URL in a file. Progress goes to the log. */
bool download(const char *url, const char *path, Error *error);
/* The file's SHA-256 in hexadecimal, for the caller to free. */
char *file_sha256(const char *path, Error *error);
