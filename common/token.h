/* The secrets that admit a worker or an HTTP client. */
#pragma once

#include <stddef.h>

#include "common/error.h"

/* Random, in hexadecimal, for the caller to free. */
char *token_new(void);
/* The first word of a file, which may be empty, for the caller to free; NULL on failure. */
char *token_read(const char *path, Error *error);
/* Takes as long wherever the first difference lies. */
bool token_matches(const char *token, const void *given, size_t size);
