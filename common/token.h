/* The secrets that admit a worker or an HTTP client. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Random, in hexadecimal, for the caller to free. */
char *token_new(void);
/* Takes as long wherever the first difference lies. */
bool token_matches(const char *token, const void *given, size_t size);
