/* A growable run of bytes. {0} is the empty buffer. A NUL always follows the bytes, so text in a
 * buffer is a C string too. */
#pragma once

#include <stddef.h>
#include <string.h>

#include "common/memory.h"

typedef struct {
    char *data; /* NULL until something is added: use buffer_string() for text */
    size_t size;
    size_t capacity;
} Buffer;

/* Makes room for `extra` more bytes and the NUL. */
void buffer_reserve(Buffer *buffer, size_t extra);
void buffer_printf(Buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));
void buffer_truncate(Buffer *buffer, size_t size);
/* Hands the bytes over as a string, for the caller to free, and leaves the buffer empty. */
char *buffer_take(Buffer *buffer);
void buffer_free(Buffer *buffer);
#define AUTO_BUFFER __attribute__((cleanup(buffer_free)))

static inline void buffer_add(Buffer *buffer, const void *bytes, size_t size)
{
    if (!buffer->data || buffer->capacity - buffer->size <= size)
        buffer_reserve(buffer, size);
    if (size > 0)
        memcpy(buffer->data + buffer->size, bytes, size);
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
}

static inline void buffer_add_string(Buffer *buffer, const char *string)
{
    buffer_add(buffer, string, strlen(string));
}

static inline void buffer_add_byte(Buffer *buffer, char byte)
{
    buffer_add(buffer, &byte, 1);
}

static inline void buffer_clear(Buffer *buffer)
{
    buffer_truncate(buffer, 0);
}

static inline const char *buffer_string(const Buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}
