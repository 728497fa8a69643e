/* The one way to report a failure. A function that can fail takes an Error last and returns false
 * or NULL; each caller on the way up may say what it was doing; only cli/ prints the result. */
#pragma once

#include <stdbool.h>

enum { ERROR_MESSAGE_SIZE = 1024 };

typedef struct {
    char message[ERROR_MESSAGE_SIZE];
} Error;

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

/* All three return false, so that `return fail(...)` ends a function. */
bool fail(Error *error, const char *format, ...) PRINTF_LIKE(2);
/* Appends ": " and the text of errno. */
bool fail_errno(Error *error, const char *format, ...) PRINTF_LIKE(2);
/* Puts context and ": " before the message that the error already holds. */
bool fail_within(Error *error, const char *format, ...) PRINTF_LIKE(2);
