/* Whether a crash was found on an old release. A store cannot know, since releases come after it
 * was written, and the master knows no targets. So the command gives it a function to ask. */
#pragma once

#include "master/api/json.h"
#include "master/store/store.h"

/* Returns the version of a newer release, for the caller to free, or NULL. */
typedef char *ReleaseFinder(const char *target, const char *version);

/* Call it before any thread starts. Until then no release is old. */
void releases_use(ReleaseFinder *finder);
/* A new reference to that version, or null. Any thread may ask. */
json_t *newer_version_of(const BuildFacts *build);
