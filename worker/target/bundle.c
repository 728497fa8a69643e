#include "worker/target/bundle.h"

#include <inttypes.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/log.h"
#include "common/strlist.h"
#include "common/suggest.h"
#include "common/tree.h"
#include "worker/target/compile.h"
#include "worker/target/link.h"
#include "worker/target/manifest.h"
#include "worker/target/paths.h"
#include "worker/target/pc_table.h"
#include "worker/target/prebuilt.h"

/* Raise it when the same inputs come to give another build, so that the cache makes that anew. */
enum { BUNDLE_VERSION = 1 };

/* All that is known of a build before it is made. */
typedef struct {
    const TargetConfig *target;
    RecipeVariant *variants; /* a growable array; empty for a ready binary */
    char *compiler;
    char *language; /* its folder */
    char *runtime;  /* the folder in the target's, which need not exist */
    char *dialect;  /* the file there, which need not either */
    Buffer manifest;
    char *inputs; /* the hash of all the above */
    char *entry;  /* its name in the cache */
} Plan;

static bool find_language(Plan *plan, Error *error)
{
    const TargetConfig *target = plan->target;
    plan->language = paths_find(PLACE_LANGUAGES, target->language);
    if (plan->language)
        return true;
    char **names = NULL;
    paths_list(PLACE_LANGUAGES, &names);
    Suggestion suggestion = {.typed = target->language};
    array_each (name, names)
        suggestion_offer(&suggestion, *name);
    fail(error, "unknown language '%s'; the nearest is '%s', and your own go on $SPECULAR_PATH",
         target->language, suggestion.nearest ? suggestion.nearest : "");
    strings_free(names);
    return config_blame(&target->config, config_find(&target->config, "target", "language"), error);
}

static bool choose_variants(Plan *plan, Error *error)
{
    if (plan->target->prebuilt_binary)
        return true;
    if (plan->target->protocol == PROTOCOL_DRIVER)
        for (RecipeVariant variant = RECIPE_FAST; variant <= RECIPE_STOCK; variant++)
            arrput(plan->variants, variant);
    else
        arrput(plan->variants, RECIPE_REPRL);
    plan->compiler = toolchain_version(plan->target, error);
    return plan->compiler != NULL;
}

static char *describe_recipe(const Plan *plan)
{
    Buffer line = {0};
    if (plan->variants) {
        const RecipeFlags *stock = &RECIPE_FLAGS[arrlast(plan->variants)];
        buffer_printf(&line, "%s, %s %s", plan->compiler, stock->flags, stock->instrumentation);
    } else {
        char *binary = prebuilt_describe(plan->target);
        buffer_add_string(&line, binary);
        free(binary);
    }
    const char *configuration = config_get(&plan->target->config, "target", "configuration");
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

static bool write_manifest(Plan *plan, Error *error)
{
    char *path = string_format("%s/language.ini", plan->language);
    Config language;
    bool ok = config_read(&language, path, NULL, error);
    const char *extension = ok ? read_extension(&language, error) : NULL;
    if (extension) {
        char *recipe = describe_recipe(plan);
        char **options = prebuilt_options(plan->target);
        manifest_write(&plan->manifest, plan->target, extension, recipe, options);
        strings_free(options);
        free(recipe);
    }
    config_free(&language);
    free(path);
    return extension != NULL;
}

static bool hash_interpreter(const Plan *plan, uint64_t *hash, Error *error)
{
    const TargetConfig *target = plan->target;
    if (target->prebuilt_binary)
        return prebuilt_check(target, error) &&
               tree_hash(target->prebuilt_binary, NULL, hash, error);
    array_each (variant, plan->variants)
        if (!compile_hash(target, *variant, plan->compiler, hash, error))
            return false;
    return target->protocol != PROTOCOL_DRIVER || link_hash(target, hash, error);
}

static bool hash_optional(const char *path, uint64_t *hash, Error *error)
{
    return !file_exists(path) || tree_hash(path, NULL, hash, error);
}

static bool name_entry(Plan *plan, Error *error)
{
    uint64_t hash = hash_string(BUNDLE_VERSION, buffer_string(&plan->manifest));
    if (!hash_interpreter(plan, &hash, error) || !tree_hash(plan->language, NULL, &hash, error) ||
        !hash_optional(plan->dialect, &hash, error) || !hash_optional(plan->runtime, &hash, error))
        return false;
    plan->inputs = string_format("%016" PRIx64, hash);
    plan->entry = string_format("%s-%s", plan->target->name, plan->inputs);
    return true;
}

/* Free the plan even after a failure. */
static bool plan_make(Plan *plan, const TargetConfig *target, Error *error)
{
    *plan = (Plan){
        .target = target,
        .runtime = string_format("%s/runtime", target->folder),
        .dialect = string_format("%s/" DIALECT_FILE, target->folder),
    };
    return find_language(plan, error) && choose_variants(plan, error) &&
           write_manifest(plan, error) && name_entry(plan, error);
}

static void plan_free(Plan *plan)
{
    arrfree(plan->variants);
    free(plan->compiler);
    free(plan->language);
    free(plan->runtime);
    free(plan->dialect);
    buffer_free(&plan->manifest);
    free(plan->inputs);
    free(plan->entry);
}

static bool add_copy(const Staging *staging, const char *name, const char *from, Error *error)
{
    char *to = string_format("%s/%s", staging->folder, name);
    bool ok = tree_copy(from, to, error);
    free(to);
    return ok;
}

static bool add_optional(const Staging *staging, const char *name, const char *from, Error *error)
{
    return !file_exists(from) || add_copy(staging, name, from, error);
}

static bool add_text(const Staging *staging, const char *name, const Buffer *text, Error *error)
{
    char *path = string_format("%s/%s", staging->folder, name);
    bool ok = file_write(path, text->data, text->size, 0644, error);
    free(path);
    return ok;
}

static bool add_variant(const Plan *plan, RecipeVariant variant, const Staging *staging,
                        Error *error)
{
    char *compiled = compile_variant(plan->target, variant, plan->compiler, error);
    if (!compiled)
        return false;
    char *interpreter = string_format("%s/interpreter", compiled);
    char *runtime = string_format("%s/runtime", compiled);
    const char *stock = manifest_file(plan->target->protocol, VARIANT_STOCK);
    bool ok = variant == RECIPE_FAST || variant == RECIPE_SANITIZED
                  ? link_binary(plan->target, variant, plan->compiler, compiled, staging, error)
                  : add_copy(staging, stock, interpreter, error);
    ok = ok && add_optional(staging, "runtime", runtime, error);
    free(runtime);
    free(interpreter);
    free(compiled);
    return ok;
}

static bool add_binaries(const Plan *plan, const Staging *staging, Error *error)
{
    const TargetConfig *target = plan->target;
    if (target->prebuilt_binary)
        return add_copy(staging, manifest_file(target->protocol, VARIANT_STOCK),
                        target->prebuilt_binary, error);
    array_each (variant, plan->variants)
        if (!add_variant(plan, *variant, staging, error))
            return false;
    return true;
}

/* An engine with coverage may have some of it in a library of its own. */
static uint32_t count_guards(const Staging *staging)
{
    char **files = NULL;
    char *runtime = string_format("%s/runtime", staging->folder);
    strlist_add(&files, "%s/%s", staging->folder, manifest_file(PROTOCOL_REPRL, VARIANT_FAST));
    strlist_from_folder(&files, runtime, "*.so*");
    uint32_t count = 0;
    array_each (file, files)
        count += pc_table_count_guards(*file);
    free(runtime);
    strings_free(files);
    return count;
}

static bool add_tables(const Plan *plan, const Staging *staging, Error *error)
{
    char *fast = string_format("%s/fast", staging->folder);
    Buffer edges = {0};
    uint32_t count = plan->target->protocol == PROTOCOL_REPRL ? count_guards(staging) : 0;
    bool ok =
        plan->target->protocol != PROTOCOL_DRIVER || pc_table_describe(fast, &edges, &count, error);
    Buffer manifest = {0};
    buffer_add_string(&manifest, buffer_string(&plan->manifest));
    manifest_finish(&manifest, plan->inputs, count);
    ok = ok && add_text(staging, "edges.tsv", &edges, error) &&
         add_text(staging, "build.ini", &manifest, error);
    buffer_free(&manifest);
    buffer_free(&edges);
    free(fast);
    return ok;
}

static bool gather(const Staging *staging, const void *context, Error *error)
{
    const Plan *plan = context;
    log_line(LOG_PROGRESS, "building %s %s", plan->target->name, plan->target->version);
    return add_binaries(plan, staging, error) &&
           add_copy(staging, "language", plan->language, error) &&
           add_optional(staging, "language/" DIALECT_FILE, plan->dialect, error) &&
           add_optional(staging, "runtime", plan->runtime, error) &&
           add_tables(plan, staging, error) && build_seal(staging->folder, error);
}

Build *bundle_obtain(const TargetConfig *target, Error *error)
{
    Plan plan;
    char *folder = plan_make(&plan, target, error)
                       ? cache_obtain(SECTION_BUILDS, plan.entry, gather, &plan, error)
                       : NULL;
    Build *build = folder ? build_open(folder, error) : NULL;
    if (folder && !build)
        fail_within(error, "remove %s and try again", folder);
    free(folder);
    plan_free(&plan);
    return build;
}

bool bundle_is_cached(const TargetConfig *target)
{
    Plan plan;
    Error ignored;
    bool cached = plan_make(&plan, target, &ignored) && cache_holds(SECTION_BUILDS, plan.entry);
    plan_free(&plan);
    return cached;
}

bool bundle_differs(const TargetConfig *target, const Build *build)
{
    Plan plan;
    Error ignored;
    bool differs = plan_make(&plan, target, &ignored) &&
                   (!build->inputs || strcmp(plan.inputs, build->inputs) != 0);
    plan_free(&plan);
    return differs;
}
