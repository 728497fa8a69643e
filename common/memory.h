/* Allocation that cannot fail: every size is bounded before it gets here, so running out of memory
 * ends the process. Whatever these return is released with free(). */
#pragma once

#include <stddef.h>
#include <stdlib.h>
#include <sys/param.h> /* MIN and MAX */

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The memory is zeroed. */
void *allocate(size_t size) __attribute__((returns_nonnull, malloc));
void *reallocate(void *memory, size_t size) __attribute__((returns_nonnull));

char *string_copy(const char *string) __attribute__((returns_nonnull));
char *string_copy_part(const char *bytes, size_t size) __attribute__((returns_nonnull));
char *string_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Frees a growable array (common/containers.h) and each string in it. */
void strings_free(char **strings);
