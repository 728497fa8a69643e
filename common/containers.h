/* Growable arrays and hash maps, from stb_ds. NULL is the empty container. A look-up writes to a
 * map's header, so not even readers may share a map between threads without a lock. */
#pragma once

#include <stdlib.h>

#include "common/memory.h"

#define STBDS_REALLOC(context, memory, size) reallocate(memory, size)
#define STBDS_FREE(context, memory) free(memory)
#include <stb/stb_ds.h>

/* Frees the array, but not what its elements point to. */
#define AUTO_ARRAY __attribute__((cleanup(auto_array_free)))
void auto_array_free(void *variable);

/* Points `item` at each element in turn. The array must not grow meanwhile. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name being declared. */
#define array_each(item, array)                                                                    \
    for (__auto_type item = (array); item && item < (array) + arrlen(array); item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* For an array of numbers or pointers. */
#define array_contains(array, value)                                                               \
    ({                                                                                             \
        size_t left_ = arrlenu(array);                                                             \
        while (left_ > 0 && (array)[left_ - 1] != (value))                                         \
            left_--;                                                                               \
        left_ > 0;                                                                                 \
    })

/* Empties an array and keeps its memory. */
#define array_clear(array) ((array) ? (void)(stbds_header(array)->length = 0) : (void)0)
