/* Makes a build: gathers the first binaries, the language and the rest in one folder of the cache,
 * and later adds each deferred variant. */
#pragma once

#include "worker/target/config.h"

/* The build from the cache, made first if need be. It has a deferred variant only if that took no
 * compiling of the interpreter. */
Build *bundle_obtain(const TargetConfig *target, Error *error);
/* A build that has this variant, with as little else compiled as may be. It cannot be fuzzed. */
Build *bundle_obtain_variant(const TargetConfig *target, VariantId variant, Error *error);
/* Gives any copy of one of the target's builds a variant that it awaits, by way of the cache. Fails
 * if the target would now make that variant from anything else than the build recorded. */
bool bundle_add_variant(const TargetConfig *target, const Build *build, VariantId variant,
                        Error *error);

/* Whether the cache holds the build as it would be made now, with nothing left to compile. */
bool bundle_is_cached(const TargetConfig *target);
/* Whether it would now be made from other inputs than the build was. False if it cannot be made. */
bool bundle_differs(const TargetConfig *target, const Build *build);
