#include "common/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 3, 0))) static void compose(Error *error, const char *cause,
                                                          const char *format, va_list arguments)
{
    /* The cause and the arguments may point into the error itself. */
    Error composed;
    vsnprintf(composed.message, sizeof composed.message, format, arguments);
    size_t length = strlen(composed.message);
    if (*cause &&
        snprintf(composed.message + length, sizeof composed.message - length, ": %s", cause) < 0)
        composed.message[length] = '\0';
    *error = composed;
}

bool fail(Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(error, "", format, arguments);
    va_end(arguments);
    return false;
}

bool fail_errno(Error *error, const char *format, ...)
{
    int number = errno;
    char text[128];
    va_list arguments;
    va_start(arguments, format);
    compose(error, strerror_r(number, text, sizeof text), format, arguments);
    va_end(arguments);
    errno = number;
    return false;
}

bool fail_within(Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(error, error->message, format, arguments);
    va_end(arguments);
    return false;
}
