/* The slow stage of a build: a target's recipe, run on its source for one variant. Nothing of the
 * driver, the runtime or the language goes into it, so they can change without a new compilation.
 */
#pragma once

#include "worker/target/config.h"
#include "worker/target/toolchain.h"

/* Extends `hash` by all that goes into a variant. `compiler` is from toolchain_version(). */
bool compile_hash(const TargetConfig *target, RecipeVariant variant, const char *compiler,
                  uint64_t *hash, Error *error);
/* The cache's folder with what the recipe left, for the caller to free. */
char *compile_variant(const TargetConfig *target, RecipeVariant variant, const char *compiler,
                      Error *error);
