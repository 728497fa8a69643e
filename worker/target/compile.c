#include "worker/target/compile.h"

#include <inttypes.h>

#include "common/containers.h"
#include "common/cores.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/log.h"
#include "common/strlist.h"
#include "common/subprocess.h"
#include "common/tree.h"
#include "worker/target/paths.h"
#include "worker/target/source.h"

enum { RECIPE_SIZE_MAX = 1024 * 1024 };

/* The folder that the recipe finds in $FILES. */
static char *files_of(const TargetConfig *target, Error *error)
{
    return target->build_command ? paths_shipped("deploy/wrappers", error)
                                 : target_file(target, "files");
}

static bool read_recipe(const TargetConfig *target, const char *files, Buffer *recipe, Error *error)
{
    char *path =
        target->build_command ? string_format("%s/build", files) : target_file(target, "recipe.sh");
    bool ok = file_read_source(path, RECIPE_SIZE_MAX, recipe, error);
    free(path);
    return ok;
}

static char *join_values(const Config *config, const char *section, const char *key,
                         const char *separator)
{
    char **values = NULL;
    strlist_from_config(&values, config, section, key, "");
    char *joined = strlist_join(values, separator);
    strings_free(values);
    return joined;
}

static void add_wrapper_settings(char ***environment, const Compilation *compilation,
                                 const char *root)
{
    const VariantSpec *variant = compilation->variant;
    const Config *config = &compilation->target->config;
    char *own_flags = join_values(config, variant->name, "flags", " ");
    char *ignored = join_values(config, "build", "sanitizer_ignore", "\n");
    strlist_add(environment, "BUILD_COMMAND=%s", compilation->target->build_command);
    strlist_add(environment, "VARIANT_FLAGS=%s %s " DEBUG_FLAGS " -ffile-prefix-map=%s=. %s",
                variant->wrapper_flags, variant->instrumentation, root, own_flags);
    strlist_add(environment, "SANITIZER_IGNORE=%s",
                variant == &VARIANTS[VARIANT_FAST] ? "" : ignored);
    free(ignored);
    free(own_flags);
}

static void add_flags(char ***environment, const Compilation *compilation, const char *root)
{
    const VariantSpec *variant = compilation->variant;
    strlist_add(environment, "VARIANT=%s", variant->name);
    if (compilation->target->build_command) {
        add_wrapper_settings(environment, compilation, root);
        return;
    }
    strlist_add(environment, "CC=" COMPILER);
    strlist_add(environment, "CXX=" COMPILER "++");
    strlist_add(environment, "CFLAGS=%s %s " DEBUG_FLAGS " -ffile-prefix-map=%s=.", variant->flags,
                variant->instrumentation, root);
    strlist_add(environment, "LDFLAGS=%s -no-pie", variant->instrumentation);
}

bool compilation_init(Compilation *compilation, const TargetConfig *target,
                      const VariantSpec *variant, const char *compiler, Error *error)
{
    *compilation = (Compilation){target, variant, compiler};
    uint64_t *hash = &compilation->hash;
    Buffer recipe = {0};
    char *files = files_of(target, error);
    bool ok = files && read_recipe(target, files, &recipe, error) &&
              source_hash(&target->source, hash, error) &&
              (!file_exists(files) || tree_hash(files, NULL, hash, error));
    char **inputs = NULL;
    strlist_add(&inputs, "%s", compiler);
    strlist_add(&inputs, "%s", buffer_string(&recipe));
    add_flags(&inputs, compilation, "");
    strlist_extend(&inputs, target->environment);
    array_each (input, inputs)
        *hash = hash_string(*hash, *input);
    strings_free(inputs);
    free(files);
    buffer_free(&recipe);
    return ok;
}

/* The recipe gets a copy of files/, since make and compilers choke on some paths. */
static bool lay_out_recipe(const TargetConfig *target, const Staging *staging, Error *error)
{
    Buffer recipe = {0};
    char *script = string_format("%s/recipe.sh", staging->scratch);
    char *files = files_of(target, error);
    char *copy = string_format("%s/files", staging->scratch);
    bool ok = files && read_recipe(target, files, &recipe, error) &&
              file_write(script, recipe.data, recipe.size, 0644, error) &&
              (!file_exists(files) || tree_copy(files, copy, error));
    free(copy);
    free(files);
    free(script);
    buffer_free(&recipe);
    return ok;
}

static bool run_recipe(const Compilation *compilation, const char *root, const Staging *staging,
                       Error *error)
{
    /* The compiler sees its folder with every link resolved. */
    AUTO_FREE char *real_root = realpath(root, NULL);
    if (!real_root)
        return fail_errno(error, "cannot read %s", root);
    const TargetConfig *target = compilation->target;
    char *activity = string_format("compiling %s, %s", target->name, compilation->variant->name);
    Subprocess bash = {.folder = root, .activity = activity};
    strlist_split(&bash.arguments, "bash -e ../recipe.sh", BLANKS);
    add_flags(&bash.environment, compilation, real_root);
    strlist_add(&bash.environment, "JOBS=%u", cores_available());
    strlist_add(&bash.environment, "OUT=%s", staging->folder);
    strlist_add(&bash.environment, "FILES=%s/files", staging->scratch);
    strlist_add(&bash.environment, "HOME=%s", staging->scratch);
    strlist_add(&bash.environment, "TMPDIR=%s", staging->scratch);
    /* Or a build that asks git for its version might find a repository around the cache. */
    strlist_add(&bash.environment, "GIT_CEILING_DIRECTORIES=%s", staging->scratch);
    strlist_extend(&bash.environment, target->environment);
    log_line(LOG_PROGRESS, "%s (only once; the log is %s)", activity, staging->log);
    bool ok = staging_run(staging, &bash, error);
    free(activity);
    return ok;
}

/* A folder of source may be edited at any time, so this is asked once the copies are made. */
static bool is_unchanged(const Compilation *compilation, Error *error)
{
    Compilation now;
    return compilation_init(&now, compilation->target, compilation->variant, compilation->compiler,
                            error) &&
           (now.hash == compilation->hash ||
            fail(error, "its source or its recipe has changed since the build was begun"));
}

static bool compile(const Staging *staging, const void *context, Error *error)
{
    const Compilation *compilation = context;
    const TargetConfig *target = compilation->target;
    const VariantSpec *variant = compilation->variant;
    if (strpbrk(staging->folder, BLANKS))
        return fail(error, "interpreters do not compile in a path with a space; set XDG_CACHE_HOME "
                           "to one without");
    if (!toolchain_check(target, error) || !lay_out_recipe(target, staging, error))
        return false;
    char *root = source_unpack(&target->source, staging, error);
    bool ok =
        root && is_unchanged(compilation, error) && run_recipe(compilation, root, staging, error);
    free(root);
    if (target->build_command)
        return ok;
    const char *product = variant->driver_flags ? "lib" : "interpreter";
    return ok && (path_exists("%s/%s", staging->folder, product) ||
                  fail(error, "%s/recipe.sh left no $OUT/%s when VARIANT was %s",
                       target_folder_with(target, "recipe.sh"), product, variant->name));
}

static char *entry_name(const Compilation *compilation)
{
    return string_format("%s-%s-%016" PRIx64, target_family(compilation->target),
                         compilation->variant->name, compilation->hash);
}

bool compilation_is_cached(const Compilation *compilation)
{
    char *name = entry_name(compilation);
    bool is_cached = cache_holds(SECTION_COMPILED, name);
    free(name);
    return is_cached;
}

char *compilation_run(const Compilation *compilation, Error *error)
{
    char *name = entry_name(compilation);
    char *folder = cache_obtain(SECTION_COMPILED, name, compile, compilation, error);
    free(name);
    return folder;
}
