/* The slow stage of a build: a target's recipe, run on its source for one variant. For a target
 * with a build command, the recipe is deploy/wrappers/build. Nothing of the
 * driver, the runtime or the language goes into it, so they can change without a new compilation.
 */
#pragma once

#include "worker/target/config.h"
#include "worker/target/toolchain.h"

/* It borrows all that it points to. */
typedef struct {
    const TargetConfig *target;
    const VariantSpec *variant;
    const char *compiler; /* from toolchain_version() */
    uint64_t hash;        /* of all that goes into it, as that was when it was set up */
} Compilation;

bool compilation_init(Compilation *compilation, const TargetConfig *target,
                      const VariantSpec *variant, const char *compiler, Error *error);
bool compilation_is_cached(const Compilation *compilation);
/* The cache's folder with what the recipe left, for the caller to free. Fails rather than compile a
 * source that no longer has the hash. */
char *compilation_run(const Compilation *compilation, Error *error);
