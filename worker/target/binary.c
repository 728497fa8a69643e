#include "worker/target/binary.h"

#include "common/files.h"
#include "common/memory.h"
#include "common/tree.h"
#include "worker/target/link.h"

static bool hash_inputs(const Compilation *compilation, uint64_t *hash, Error *error)
{
    *hash = compilation->hash;
    return !compilation->variant->driver_flags || link_hash(compilation, hash, error);
}

bool binary_init(Binary *binary, const TargetConfig *target, const VariantSpec *variant,
                 const char *compiler, Error *error)
{
    return compilation_init(&binary->compilation, target, variant, compiler, error) &&
           hash_inputs(&binary->compilation, &binary->inputs, error);
}

/* The driver is read only now, minutes after it was hashed. */
static bool link_driver(const Binary *binary, const char *compiled, const Staging *staging,
                        Error *error)
{
    uint64_t inputs;
    return link_binary(&binary->compilation, compiled, staging, error) &&
           hash_inputs(&binary->compilation, &inputs, error) &&
           (inputs == binary->inputs ||
            fail(error, "its driver has changed since the build was begun"));
}

bool binary_make(const Binary *binary, const Staging *staging, Error *error)
{
    const VariantSpec *variant = binary->compilation.variant;
    char *compiled = compilation_run(&binary->compilation, error);
    if (!compiled)
        return false;
    char *interpreter = string_format("%s/interpreter", compiled);
    char *runtime = string_format("%s/runtime", compiled);
    const char *file = variant == &REPRL_VARIANT ? SOLE_BINARY : variant->name;
    bool ok = (variant->driver_flags ? link_driver(binary, compiled, staging, error)
                                     : staging_copy(staging, file, interpreter, error)) &&
              (!file_exists(runtime) || staging_copy(staging, "runtime", runtime, error));
    free(runtime);
    free(interpreter);
    free(compiled);
    return ok;
}
