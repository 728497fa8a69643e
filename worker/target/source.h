/* From a target's [source] to a folder that its recipe may change. */
#pragma once

#include "worker/target/cache.h"
#include "worker/target/config.h"

/* Extends `hash` by what the source holds, without downloading it. */
bool source_hash(const Source *source, uint64_t *hash, Error *error);
/* Puts a copy in the scratch folder. Returns its root, for the caller to free. */
char *source_unpack(const Source *source, const Staging *staging, Error *error);
/* A copy to read, kept under this name among the cache's copies. The caller frees the path. */
char *source_obtain(const Source *source, const char *name, Error *error);
