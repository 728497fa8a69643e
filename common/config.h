/* The INI files that users write: targets, languages, join files. CRLF, a BOM, indentation and the
 * letter case of sections and keys make no difference. A comment is a line that starts with # or ;
 * and nothing else, so a value may hold any character. A key may be given many times. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/error.h"

typedef struct {
    char *section; /* lower case */
    char *key;     /* lower case */
    char *value;
    int line;
    char *path; /* of its file, once it has been merged into another config; else NULL */
} ConfigEntry;

typedef struct {
    char *path;
    ConfigEntry *entries; /* a growable array, in the file's order */
} Config;

/* A key that a file may hold. A list of them ends with {0}. */
typedef struct {
    const char *section;
    const char *key; /* NULL: any key */
    bool required;
    bool repeats;
} ConfigKey;

/* An unknown, missing or wrongly repeated key is an error that names the file and the line, and
 * the nearest known key; if `known` is NULL, any key will do. On failure there is nothing to free.
 */
bool config_read(Config *config, const char *path, const ConfigKey *known, Error *error);
void config_free(Config *config);
/* The check of config_read(), for a config that was read without it. */
bool config_check(const Config *config, const ConfigKey *known, Error *error);

/* Moves the entries of `layer` to the end of `config`. They replace those of the same key, unless
 * that repeats among `keys`. There, an entry without a value only removes the earlier ones. */
void config_merge(Config *config, Config *layer, const ConfigKey *keys);
/* If `key` is NULL, it removes the whole section. */
void config_remove(Config *config, const char *section, const char *key);
void config_remove_at(Config *config, size_t index);

/* The first entry or value of a key, or NULL. It lives as long as the config. */
const ConfigEntry *config_find(const Config *config, const char *section, const char *key);
const char *config_get(const Config *config, const char *section, const char *key);
/* The first value, for the caller to free; or NULL. */
char *config_copy(const Config *config, const char *section, const char *key);
bool config_entry_is(const ConfigEntry *entry, const char *section, const char *key);

/* Puts "FILE:LINE" before the error's message, and returns false. */
bool config_blame(const Config *config, const ConfigEntry *entry, Error *error);
