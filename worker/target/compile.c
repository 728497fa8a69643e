#include "worker/target/compile.h"

#include <inttypes.h>
#include <sys/personality.h>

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

static const char *name_for_recipe(const VariantSpec *variant)
{
    return variant->base ? variant->base : variant->name;
}

/* Each has a space in front. */
static char *own_flags_of(const Compilation *compilation)
{
    const VariantSpec *variant = compilation->variant;
    Buffer flags = {0};
    buffer_add_string(&flags, "");
    array_each (entry, compilation->target->config.entries)
        if (config_entry_is(entry, variant->name, "flags") ||
            config_entry_is(entry, name_for_recipe(variant), "flags"))
            buffer_printf(&flags, " %s", entry->value);
    return buffer_take(&flags);
}

static void add_wrapper_settings(char ***environment, const Compilation *compilation,
                                 const char *root)
{
    const VariantSpec *variant = compilation->variant;
    const Config *config = &compilation->target->config;
    char *own_flags = own_flags_of(compilation);
    char *ignored = join_values(config, "build", "sanitizer_ignore", "\n");
    strlist_add(environment, "BUILD_COMMAND=%s", compilation->target->build_command);
    strlist_add(environment, "VARIANT_FLAGS=%s %s " DEBUG_FLAGS " -ffile-prefix-map=%s=.%s",
                variant->wrapper_flags, variant->instrumentation, root, own_flags);
    strlist_add(environment, "SANITIZER_IGNORE=%s",
                variant == &VARIANTS[VARIANT_FAST] ? "" : ignored);
    free(ignored);
    free(own_flags);
}

static void add_flags(char ***environment, const Compilation *compilation, const char *root)
{
    const VariantSpec *variant = compilation->variant;
    strlist_add(environment, "VARIANT=%s", name_for_recipe(variant));
    if (compilation->target->build_command) {
        add_wrapper_settings(environment, compilation, root);
        return;
    }
    AUTO_FREE char *own_flags = own_flags_of(compilation);
    strlist_add(environment, "CC=" COMPILER);
    strlist_add(environment, "CXX=" COMPILER "++");
    strlist_add(environment, "CFLAGS=%s %s " DEBUG_FLAGS " -ffile-prefix-map=%s=.%s",
                variant->flags, variant->instrumentation, root, own_flags);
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

/* A compilation under way. */
typedef struct {
    const Compilation *compilation;
    Staging staging;
    const char *objects; /* the folder of its ccache, or NULL */
} CompileJob;

static bool run_recipe(const CompileJob *job, const char *root, Error *error)
{
    const Compilation *compilation = job->compilation;
    const Staging *staging = &job->staging;
    AUTO_FREE char *with_ccache = paths_shipped("deploy/ccache/with-ccache", error);
    if (!with_ccache)
        return false;
    /* The compiler sees its folder with every link resolved. */
    AUTO_FREE char *real_root = realpath(root, NULL);
    if (!real_root)
        return fail_errno(error, "cannot read %s", root);
    const TargetConfig *target = compilation->target;
    char *activity = string_format("compiling %s, %s", target->name, compilation->variant->name);
    Subprocess bash = {.folder = root, .activity = activity};
    const char *prefix[] = {"bash", with_ccache, job->objects};
    for (size_t i = 0; job->objects && i < COUNT_OF(prefix); i++)
        strlist_add(&bash.arguments, "%s", prefix[i]);
    strlist_split(&bash.arguments, "bash -e ../recipe.sh", BLANKS);
    if (config_find(&target->config, "build", "keep_probes"))
        strlist_add(&bash.environment, "KEEPS_PROBES=yes");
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
    /* A build runs programs that it has compiled with ASan, and before clang 17 those die at random
     * under vm.mmap_rnd_bits=32. Only this thread changes, and a container may refuse even that. */
    int before = personality(ADDR_NO_RANDOMIZE);
    bool ok = staging_run(staging, &bash, error);
    if (before >= 0)
        personality((unsigned long)before);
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

static bool run_job(const CompileJob *job, Error *error)
{
    const TargetConfig *target = job->compilation->target;
    AUTO_FREE char *root = lay_out_recipe(target, &job->staging, error)
                               ? source_unpack(&target->source, &job->staging, error)
                               : NULL;
    return root && is_unchanged(job->compilation, error) && run_recipe(job, root, error);
}

static bool leave_empty(const Staging *staging, const void *context, Error *error)
{
    (void)staging, (void)context, (void)error;
    return true;
}

static bool run_in_workspace(const Staging *workspace, const void *context, Error *error)
{
    CompileJob job = *(const CompileJob *)context;
    job.staging.scratch = workspace->scratch;
    job.staging.lock = workspace->lock;
    return run_job(&job, error);
}

/* The user's own source is compiled again and again. Each time it lies at the same path, beside its
 * ccache, so that a cached object is just what the compiler would make. */
static bool run_with_ccache(CompileJob *job, Error *error)
{
    AUTO_FREE char *name = string_format("%s-%s", target_family(job->compilation->target),
                                         job->compilation->variant->name);
    AUTO_FREE char *objects = cache_obtain(SECTION_OBJECTS, name, leave_empty, NULL, error);
    job->objects = objects;
    return objects && cache_update(objects, run_in_workspace, job, error);
}

static bool compile(const Staging *staging, const void *context, Error *error)
{
    const Compilation *compilation = context;
    const TargetConfig *target = compilation->target;
    const VariantSpec *variant = compilation->variant;
    if (strpbrk(staging->folder, BLANKS))
        return fail(error, "interpreters do not compile in a path with a space; set XDG_CACHE_HOME "
                           "to one without");
    CompileJob job = {compilation, *staging};
    bool ok = toolchain_check(target, error) &&
              (target->source.path ? run_with_ccache(&job, error) : run_job(&job, error));
    if (target->build_command)
        return ok;
    const char *product = variant->driver_flags ? "lib" : "interpreter";
    return ok && (path_exists("%s/%s", staging->folder, product) ||
                  fail(error, "%s/recipe.sh left no $OUT/%s when VARIANT was %s",
                       target_folder_with(target, "recipe.sh"), product, name_for_recipe(variant)));
}

/* A variant that differs from its base only as it runs is not compiled again. */
static char *entry_name(const Compilation *compilation)
{
    return string_format("%s-%s-%016" PRIx64, target_family(compilation->target),
                         name_for_recipe(compilation->variant), compilation->hash);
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
