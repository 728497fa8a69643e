#include "worker/target/bundle.h"

#include <inttypes.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/log.h"
#include "common/strlist.h"
#include "common/subprocess.h"
#include "common/tree.h"
#include "worker/target/binary.h"
#include "worker/target/changes.h"
#include "worker/target/edge_table.h"
#include "worker/target/extension.h"
#include "worker/target/installation.h"
#include "worker/target/layers.h"
#include "worker/target/manifest.h"
#include "worker/target/paths.h"
#include "worker/target/prebuilt.h"
#include "worker/target/preload.h"
#include "worker/target/system.h"

/* Raise it when the same inputs come to give another build, so that the cache makes that anew. */
enum { BUNDLE_VERSION = 4 };

/* All that is known of a build before it is made. */
typedef struct {
    const TargetConfig *target;
    char *compiler;   /* NULL for a prebuilt binary */
    Binary *first;    /* a growable array of those without which there is no build */
    Binary *deferred; /* and one of the rest */
    Layers language;
    char *runtime; /* the folder in the target's, which need not exist */
    Buffer manifest;
    char *inputs;     /* the hash of all the above */
    char *entry;      /* its name in the cache */
    bool defers_fast; /* as far as it can; it then has no edges, and cannot be fuzzed */
} Bundle;

static bool find_language(Bundle *bundle, Error *error)
{
    const TargetConfig *target = bundle->target;
    AUTO_FREE char *folder = paths_find(PLACE_LANGUAGES, target->language);
    AUTO_FREE char *dialect = target_file(target, DIALECT_FILE);
    if (paths_check_language(target->language, error))
        return layers_read(&bundle->language, folder, dialect, error);
    return config_blame(&target->config, config_find(&target->config, "target", "language"), error);
}

static bool find_compiler(Bundle *bundle, Error *error)
{
    if (bundle->target->prebuilt_binary)
        return true;
    bundle->compiler = toolchain_version(bundle->target, error);
    return bundle->compiler != NULL;
}

static bool mentions_runtime(const TargetConfig *target, const char *file)
{
    AUTO_FREE char *path = target_file(target, file);
    AUTO_FREE char *found = shell_output("grep -rqs runtime \"$1\"", path, NULL);
    return found != NULL;
}

/* The fast binary may need the runtime/ that any variant's recipe leaves, so such a variant cannot
 * be deferred. Unless the target names them, any may be one if the recipe has that word at all. */
static bool may_leave_runtime(const TargetConfig *target, VariantId variant)
{
    if (target->build_command)
        return false;
    char **names = NULL;
    strlist_from_config(&names, &target->config, "build", "runtime_from", "");
    bool may = names ? strlist_contain(names, variant_name(variant))
                     : mentions_runtime(target, "recipe.sh") || mentions_runtime(target, "files");
    strings_free(names);
    return may;
}

static bool choose_binaries(Bundle *bundle, Error *error)
{
    const TargetConfig *target = bundle->target;
    bool has_variants =
        !target->prebuilt_binary && (target->protocol == PROTOCOL_DRIVER || target->build_command);
    bundle->defers_fast &= has_variants;
    if (target->prebuilt_binary)
        return true;
    if (!has_variants)
        return binary_init(arraddnptr(bundle->first, 1), target, &REPRL_VARIANT, bundle->compiler,
                           error);
    for (VariantId variant = 0; variant < VARIANT_COUNT; variant++) {
        Binary binary;
        bool is_optional = VARIANTS[variant].base;
        /* A ready interpreter can load no sanitizer but ASan for its extension. */
        if (!variant_is_enabled(variant, &target->config) ||
            (is_optional && extension_is_built_alone(target)))
            continue;
        if (!binary_init(&binary, target, &VARIANTS[variant], bundle->compiler, error))
            return false;
        if ((variant == VARIANT_FAST && !bundle->defers_fast) ||
            (!is_optional && may_leave_runtime(target, variant))) {
            arrput(bundle->first, binary);
        } else {
            arrput(bundle->deferred, binary);
            manifest_defer(&bundle->manifest, variant, binary.inputs);
        }
    }
    return true;
}

static char *describe_recipe(const Bundle *bundle)
{
    Buffer line = {0};
    if (bundle->target->build_command) {
        const VariantSpec *stock = &VARIANTS[VARIANT_STOCK];
        buffer_printf(&line, "%s, %s %s", bundle->compiler, stock->wrapper_flags,
                      stock->instrumentation);
        array_each (entry, bundle->target->config.entries)
            if (config_entry_is(entry, "build", "command"))
                buffer_printf(&line, ", `%s`", entry->value);
    } else if (bundle->compiler) {
        const VariantSpec *stock =
            bundle->target->protocol == PROTOCOL_DRIVER ? &VARIANTS[VARIANT_STOCK] : &REPRL_VARIANT;
        buffer_printf(&line, "%s, %s %s", bundle->compiler, stock->flags, stock->instrumentation);
    } else {
        char *binary = prebuilt_describe(bundle->target);
        buffer_add_string(&line, binary);
        free(binary);
    }
    const char *configuration = config_get(&bundle->target->config, "target", "configuration");
    if (configuration)
        buffer_printf(&line, ", %s", configuration);
    return buffer_take(&line);
}

static const char *read_extension(const Config *language, Error *error)
{
    const ConfigEntry *entry = config_find(language, "language", "extension");
    if (!entry) {
        fail(error, "%s: [language] needs the key 'extension'", language->path);
        return NULL;
    }
    if (name_is_valid(entry->value))
        return entry->value;
    fail(error, "write an extension alone and without its dot, not as '%s'", entry->value);
    config_blame(language, entry, error);
    return NULL;
}

static bool write_manifest(Bundle *bundle, Error *error)
{
    const char *extension = read_extension(&bundle->language.config, error);
    if (extension) {
        char *recipe = describe_recipe(bundle);
        char **options = prebuilt_options(bundle->target);
        manifest_write(&bundle->manifest, bundle->target, extension, recipe, options);
        strings_free(options);
        free(recipe);
    }
    return extension != NULL;
}

static bool hash_interpreter(const Bundle *bundle, uint64_t *hash, Error *error)
{
    const TargetConfig *target = bundle->target;
    if (preload_is_used(target->protocol))
        *hash = preload_hash(*hash);
    if (target->prebuilt_binary)
        return prebuilt_check(target, error) && extension_hash(target, hash, error) &&
               (target->protocol != PROTOCOL_LOOP ||
                installation_hash_prebuilt(target, hash, error)) &&
               system_hash(target->prebuilt_binary, target->environment, hash, error);
    array_each (binary, bundle->first)
        *hash = hash_bytes((uint64_t[]){*hash, binary->inputs}, 2 * sizeof *hash);
    return true;
}

static bool hash_optional(const char *path, uint64_t *hash, Error *error)
{
    return !file_exists(path) || tree_hash(path, NULL, hash, error);
}

static bool name_entry(Bundle *bundle, Error *error)
{
    uint64_t hash = hash_string(BUNDLE_VERSION, buffer_string(&bundle->manifest));
    if (bundle->defers_fast)
        hash = hash_string(hash, "no edges");
    if (!hash_interpreter(bundle, &hash, error) || !layers_hash(&bundle->language, &hash, error) ||
        !hash_optional(bundle->runtime, &hash, error))
        return false;
    bundle->inputs = string_format("%016" PRIx64, hash);
    bundle->entry = string_format("%s-%s", bundle->target->name, bundle->inputs);
    return true;
}

/* Free the bundle even after a failure. */
static bool bundle_init(Bundle *bundle, const TargetConfig *target, bool defers_fast, Error *error)
{
    *bundle = (Bundle){
        .target = target,
        .defers_fast = defers_fast,
        .runtime = target_file(target, "runtime"),
    };
    return find_language(bundle, error) && find_compiler(bundle, error) &&
           write_manifest(bundle, error) && choose_binaries(bundle, error) &&
           name_entry(bundle, error);
}

static void bundle_free(Bundle *bundle)
{
    arrfree(bundle->first);
    arrfree(bundle->deferred);
    free(bundle->compiler);
    layers_free(&bundle->language);
    free(bundle->runtime);
    buffer_free(&bundle->manifest);
    free(bundle->inputs);
    free(bundle->entry);
}

static bool add_optional(const Staging *staging, const char *name, const char *from, Error *error)
{
    return !file_exists(from) || staging_copy(staging, name, from, error);
}

static bool add_text(const Staging *staging, const char *name, const Buffer *text, Error *error)
{
    char *path = string_format("%s/%s", staging->folder, name);
    bool ok = file_write(path, text->data, text->size, 0644, error);
    free(path);
    return ok;
}

static bool add_binaries(const Bundle *bundle, const Staging *staging, Error *error)
{
    const TargetConfig *target = bundle->target;
    if (target->prebuilt_binary && target->protocol == PROTOCOL_LOOP)
        return installation_copy_prebuilt(target, staging->folder, error) &&
               extension_install(target, NULL, staging->folder, error);
    if (target->prebuilt_binary)
        return staging_copy(staging, SOLE_BINARY, target->prebuilt_binary, error);
    array_each (binary, bundle->first)
        if (!binary_make(binary, staging, error))
            return false;
    return true;
}

static bool add_tables(const Bundle *bundle, const Staging *staging, Error *error)
{
    uint32_t count = 0;
    if (!bundle->defers_fast &&
        !edge_table_write(staging->folder, bundle->target->protocol, &count, error))
        return false;
    Buffer manifest = {0};
    buffer_add_string(&manifest, buffer_string(&bundle->manifest));
    manifest_finish(&manifest, bundle->inputs, count);
    bool ok = add_text(staging, "build.ini", &manifest, error);
    buffer_free(&manifest);
    return ok;
}

static bool gather(const Staging *staging, const void *context, Error *error)
{
    const Bundle *bundle = context;
    AUTO_FREE char *language = string_format("%s/language", staging->folder);
    log_line(LOG_PROGRESS, "building %s %s", bundle->target->name, bundle->target->version);
    return add_binaries(bundle, staging, error) &&
           (!preload_is_used(bundle->target->protocol) || preload_write(staging, error)) &&
           layers_write(&bundle->language, language, error) &&
           add_optional(staging, "runtime", bundle->runtime, error) &&
           add_tables(bundle, staging, error) &&
           changes_write_recent(bundle->target, staging, error) &&
           system_gather(staging->folder, bundle->target->environment, error) &&
           build_seal(staging->folder, error);
}

typedef struct {
    const TargetConfig *target;
    const Build *build;
    VariantId variant;
} DeferredVariant;

static bool check_inputs(const DeferredVariant *deferred, const Binary *binary, Error *error)
{
    return strtoull(deferred->build->variants[deferred->variant].inputs, NULL, 16) ==
               binary->inputs ||
           fail(error,
                "its source, recipe, driver or compiler has changed since the build was begun");
}

static bool make_variant(const Staging *staging, const void *context, Error *error)
{
    const DeferredVariant *deferred = context;
    const VariantSpec *variant = &VARIANTS[deferred->variant];
    Binary binary;
    char *compiler = toolchain_version(deferred->target, error);
    bool ok = compiler && binary_init(&binary, deferred->target, variant, compiler, error) &&
              check_inputs(deferred, &binary, error) && binary_make(&binary, staging, error);
    free(compiler);
    if (ok && path_exists("%s/runtime", staging->folder))
        return fail(error,
                    "its recipe left $OUT/runtime when VARIANT was %s; add 'runtime_from = %s' "
                    "to [build] in %s",
                    variant->name, variant->name, deferred->target->config.path);
    return ok && system_gather(staging->folder, deferred->target->environment, error) &&
           build_seal_variant(deferred->build, deferred->variant, staging->folder, error);
}

bool bundle_add_variant(const TargetConfig *target, const Build *build, VariantId variant,
                        Error *error)
{
    char *name = string_format("%s-%s-%016" PRIx64, target_family(target), variant_name(variant),
                               hash_string(BUNDLE_VERSION, build->variants[variant].inputs));
    DeferredVariant deferred = {target, build, variant};
    char *folder = cache_obtain(SECTION_BUILDS, name, make_variant, &deferred, error);
    if (folder && !build_verify_variant(build, variant, folder, error)) {
        log_line(LOG_WARNING, "%s", error->message);
        cache_discard(folder);
        free(folder);
        folder = cache_obtain(SECTION_BUILDS, name, make_variant, &deferred, error);
    }
    bool ok = folder && build_add_variant(build, variant, folder, error);
    free(folder);
    free(name);
    return ok;
}

static VariantId variant_of(const Binary *binary)
{
    return (VariantId)(binary->compilation.variant - VARIANTS);
}

static Build *open_bundle(const Bundle *bundle, const char *folder, Error *error)
{
    Build *build = build_open(folder, error);
    if (!build) {
        fail_within(error, "remove %s and try again", folder);
        return NULL;
    }
    array_each (binary, bundle->deferred) {
        VariantId variant = variant_of(binary);
        /* Whoever needs an optional one tries again, and tells of a failure. */
        if (!bundle->defers_fast && build_awaits_variant(build, variant) &&
            compilation_is_cached(&binary->compilation) &&
            !bundle_add_variant(bundle->target, build, variant, error) && !VARIANTS[variant].base) {
            build_close(build);
            return NULL;
        }
    }
    return build;
}

static Build *obtain(const TargetConfig *target, bool defers_fast, Error *error)
{
    Bundle bundle;
    char *folder = bundle_init(&bundle, target, defers_fast, error)
                       ? cache_obtain(SECTION_BUILDS, bundle.entry, gather, &bundle, error)
                       : NULL;
    Build *build = folder ? open_bundle(&bundle, folder, error) : NULL;
    free(folder);
    bundle_free(&bundle);
    return build;
}

Build *bundle_obtain(const TargetConfig *target, Error *error)
{
    return obtain(target, false, error);
}

Build *bundle_obtain_variant(const TargetConfig *target, VariantId variant, Error *error)
{
    Build *build = obtain(target, true, error);
    if (build && build_awaits_variant(build, variant) &&
        !bundle_add_variant(target, build, variant, error)) {
        build_close(build);
        return NULL;
    }
    return build;
}

bool bundle_is_cached(const TargetConfig *target)
{
    Bundle bundle;
    Error ignored;
    bool is_cached =
        bundle_init(&bundle, target, false, &ignored) && cache_holds(SECTION_BUILDS, bundle.entry);
    array_each (binary, bundle.deferred) {
        char *file = string_format("%s/%s", bundle.entry, binary->compilation.variant->name);
        is_cached =
            is_cached && (binary->compilation.variant->base || cache_holds(SECTION_BUILDS, file) ||
                          compilation_is_cached(&binary->compilation));
        free(file);
    }
    bundle_free(&bundle);
    return is_cached;
}

bool bundle_differs(const TargetConfig *target, const Build *build)
{
    Bundle bundle;
    Error ignored;
    bool differs = bundle_init(&bundle, target, false, &ignored) &&
                   (!build->inputs || strcmp(bundle.inputs, build->inputs) != 0);
    bundle_free(&bundle);
    return differs;
}
