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

/* A local variable that is declared with one of the AUTO_ macros is released when its scope ends,
 * as with jansson's json_auto_t. The macro holds for every name in the declaration, and each needs
 * a first value:
 *
 *     AUTO_FREE char *path = string_format("%s/lock", folder);
 *
 * buffer.h has AUTO_BUFFER, containers.h has AUTO_ARRAY, and files.h has AUTO_CLOSE. */
#define AUTO_FREE __attribute__((cleanup(auto_free)))
#define AUTO_STRINGS __attribute__((cleanup(auto_strings_free)))

static inline void auto_free(void *variable)
{
    free(*(void **)variable);
}

static inline void auto_strings_free(char ***variable)
{
    strings_free(*variable);
}
