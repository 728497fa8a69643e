/* Joins an interpreter's libraries, its driver and the runtime into a binary. */
#pragma once

#include "worker/target/cache.h"
#include "worker/target/compile.h"

/* Extends `hash` by all that goes into the binary but the interpreter. */
bool link_hash(const Compilation *compilation, uint64_t *hash, Error *error);
/* Leaves a binary, named as the variant, in the staging folder. `compiled` is from
 * compilation_run(). */
bool link_binary(const Compilation *compilation, const char *compiled, const Staging *staging,
                 Error *error);
/* Adds what the driver needs to find its interpreter's headers and the runtime's. */
bool link_driver_flags(const VariantSpec *variant, const char *compiled, char ***flags,
                       Error *error);
