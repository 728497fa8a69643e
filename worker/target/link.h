/* Joins an interpreter's libraries, its driver and the runtime into a binary. */
#pragma once

#include "worker/target/cache.h"
#include "worker/target/toolchain.h"

/* Extends `hash` by all that goes into the binaries but the interpreter. */
bool link_hash(const TargetConfig *target, uint64_t *hash, Error *error);
/* Leaves a binary, named as the variant, in the draft. `compiler` is from toolchain_version(), and
 * `compiled` from compile_variant(). */
bool link_binary(const TargetConfig *target, RecipeVariant variant, const char *compiler,
                 const char *compiled, const Staging *staging, Error *error);
/* Adds what the driver needs to find its interpreter's headers and the runtime's. */
bool link_driver_flags(RecipeVariant variant, const char *compiled, char ***flags, Error *error);
