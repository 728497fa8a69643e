/* The quick stage of a build: gathers the binaries, the language and the rest in one folder. */
#pragma once

#include "worker/target/config.h"

/* The build from the cache, made first if need be. */
Build *bundle_obtain(const TargetConfig *target, Error *error);
/* Whether the cache holds the build as it would be made now. */
bool bundle_is_cached(const TargetConfig *target);
/* Whether it would now be made from other inputs than the build was. False if it cannot be made. */
bool bundle_differs(const TargetConfig *target, const Build *build);
