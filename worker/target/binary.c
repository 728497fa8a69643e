#include "worker/target/binary.h"

#include "common/containers.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/memory.h"
#include "common/tree.h"
#include "worker/target/extension.h"
#include "worker/target/installation.h"
#include "worker/target/link.h"

static bool hash_inputs(const Compilation *compilation, uint64_t *hash, Error *error)
{
    const TargetConfig *target = compilation->target;
    *hash = compilation->hash;
    if (target->build_command) {
        *hash = hash_string(*hash, target->built_binary);
        array_each (entry, target->config.entries)
            if (config_entry_is(entry, "build", "leave_out"))
                *hash = hash_string(*hash, entry->value);
        return extension_hash(target, hash, error);
    }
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

/* Unless the command turns assertions off, or the target has flags for either variant, the stock
 * binary would be the sanitized one over again. */
static char *run_build_command(const Compilation *compilation, Error *error)
{
    const Config *config = &compilation->target->config;
    if (compilation->variant == &VARIANTS[VARIANT_STOCK] &&
        !config_find(config, variant_name(VARIANT_STOCK), "flags") &&
        !config_find(config, variant_name(VARIANT_SANITIZED), "flags")) {
        Compilation sanitized;
        char *compiled =
            compilation_init(&sanitized, compilation->target, &VARIANTS[VARIANT_SANITIZED],
                             compilation->compiler, error)
                ? compilation_run(&sanitized, error)
                : NULL;
        if (!compiled || !path_exists("%s/defines-ndebug", compiled))
            return compiled;
        free(compiled);
    }
    return compilation_run(compilation, error);
}

static bool install_built(const Compilation *compilation, const Staging *staging, Error *error)
{
    char *compiled = run_build_command(compilation, error);
    char *tree = compiled ? string_format("%s/root", compiled) : NULL;
    const TargetConfig *target = compilation->target;
    VariantId variant = (VariantId)(compilation->variant - VARIANTS);
    bool ok = tree &&
              (extension_is_built_alone(target)
                   ? extension_install_interpreter(target, variant, staging->folder, error)
                   : installation_copy_built(target, tree, variant, staging->folder, error)) &&
              extension_install(target, tree, staging->folder, error);
    free(tree);
    free(compiled);
    return ok;
}

bool binary_make(const Binary *binary, const Staging *staging, Error *error)
{
    if (binary->compilation.target->build_command)
        return install_built(&binary->compilation, staging, error);
    const VariantSpec *variant = binary->compilation.variant;
    char *compiled = compilation_run(&binary->compilation, error);
    if (!compiled)
        return false;
    char *interpreter = string_format("%s/interpreter", compiled);
    char *runtime = string_format("%s/runtime", compiled);
    const char *file = variant == &REPRL_VARIANT ? SOLE_BINARY : variant->name;
    bool ok = (variant->driver_flags ? link_driver(binary, compiled, staging, error)
                                     : staging_copy(staging, file, interpreter, error)) &&
              (variant->base || !file_exists(runtime) ||
               staging_copy(staging, "runtime", runtime, error));
    free(runtime);
    free(interpreter);
    free(compiled);
    return ok;
}
