/* Where targets, languages and the cache are. Every path is absolute, for the caller to free. */
#pragma once

#include "common/error.h"

#define NO_SHIPPED_DATA                                                                            \
    "cannot find Specular's targets and languages; keep the executable in its checkout or its "    \
    "prefix, and link to it from elsewhere"

/* The folder of the cache that holds the targets which commands have made. */
#define CUSTOM_FOLDER "custom"

typedef enum { PLACE_TARGETS, PLACE_LANGUAGES } PlaceKind;

/* A folder of the data that comes with Specular, by its path in a checkout: "worker/driver". */
char *paths_shipped(const char *path, Error *error);
/* A folder of the cache, which need not exist yet. */
char *paths_cache(const char *name, Error *error);

/* The folder of a target or a language, from $SPECULAR_PATH, the shipped ones or those that
 * `target add` made, in that order; or NULL. */
char *paths_find(PlaceKind kind, const char *name);
/* The folder of the target that the one in the folder `heir` inherits from: the one beside it, or
 * else the first other one of that name; or NULL. */
char *paths_find_base(const char *heir, const char *name);
/* Adds to a growable array the name of each that paths_find() would find. */
void paths_list(PlaceKind kind, char ***names);
/* Adds the names, unless they are there already, of the folders in `parent` that hold `file`. */
void paths_list_in(const char *parent, const char *file, char ***names);

/* If there is no such language, the error suggests the nearest. */
bool paths_check_language(const char *name, Error *error);

/* Whether a target or a language may be called so. */
bool name_is_valid(const char *name);
/* The two halves of NAME@VERSION. The caller frees the first; the second may be NULL. */
char *name_without_version(const char *name);
const char *name_version(const char *name);
