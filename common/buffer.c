#include "common/buffer.h"

#include <stdarg.h>
#include <stdio.h>

enum { SMALLEST_CAPACITY = 32 };

void buffer_reserve(Buffer *buffer, size_t extra)
{
    size_t needed = buffer->size + extra + 1;
    if (buffer->data && needed <= buffer->capacity)
        return;
    buffer->capacity = MAX(needed, MAX(buffer->capacity * 2, SMALLEST_CAPACITY));
    buffer->data = reallocate(buffer->data, buffer->capacity);
    buffer->data[buffer->size] = '\0';
}

void buffer_printf(Buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length < 0)
        return;
    buffer_reserve(buffer, (size_t)length);
    va_start(arguments, format);
    vsnprintf(buffer->data + buffer->size, (size_t)length + 1, format, arguments);
    va_end(arguments);
    buffer->size += (size_t)length;
}

void buffer_truncate(Buffer *buffer, size_t size)
{
    if (size >= buffer->size)
        return;
    buffer->size = size;
    buffer->data[size] = '\0';
}

char *buffer_take(Buffer *buffer)
{
    buffer_reserve(buffer, 0);
    char *string = buffer->data;
    *buffer = (Buffer){0};
    return string;
}

void buffer_free(Buffer *buffer)
{
    free(buffer->data);
    *buffer = (Buffer){0};
}
