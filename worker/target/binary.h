/* One variant's binary, from source: the recipe compiles the interpreter, and a driver is linked in
 * if the variant has one; or the target's build command makes an installation of it. */
#pragma once

#include "worker/target/cache.h"
#include "worker/target/compile.h"

typedef struct {
    Compilation compilation;
    uint64_t inputs; /* the hash of all that goes into it */
} Binary;

/* It borrows its arguments, and compiles nothing. `compiler` is from toolchain_version(). */
bool binary_init(Binary *binary, const TargetConfig *target, const VariantSpec *variant,
                 const char *compiler, Error *error);
/* Leaves in the staging folder the binary, and any runtime/ that the recipe made. Fails if the
 * inputs have changed since binary_init(). */
bool binary_make(const Binary *binary, const Staging *staging, Error *error);
