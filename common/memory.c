#include "common/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/containers.h"

static void *checked(void *memory)
{
    if (!memory) {
        fputs("specular: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *allocate(size_t size)
{
    return checked(calloc(1, MAX(size, 1)));
}

void *reallocate(void *memory, size_t size)
{
    return checked(realloc(memory, MAX(size, 1)));
}

char *string_copy(const char *string)
{
    return checked(strdup(string));
}

char *string_copy_part(const char *bytes, size_t size)
{
    char *string = allocate(size + 1);
    if (size > 0)
        memcpy(string, bytes, size);
    return string;
}

char *string_format(const char *format, ...)
{
    char *string;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : string);
}

void strings_free(char **strings)
{
    array_each (string, strings)
        free(*string);
    arrfree(strings);
}
