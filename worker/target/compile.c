#include "worker/target/compile.h"

#include <inttypes.h>

#include "common/containers.h"
#include "common/cores.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/log.h"
#include "common/strlist.h"
#include "common/tree.h"
#include "worker/target/source.h"
#include "worker/target/tool.h"

enum { RECIPE_SIZE_MAX = 1024 * 1024 };

typedef struct {
    const Definition *target;
    const Variant *variant;
} Compilation;

static bool read_recipe(const Definition *target, Buffer *recipe, Error *error)
{
    char *path = string_format("%s/recipe.sh", target->folder);
    bool ok = file_read_source(path, RECIPE_SIZE_MAX, recipe, error);
    free(path);
    return ok;
}

static void add_flags(char ***environment, const Variant *variant, const char *root)
{
    words_add(environment, "VARIANT=%s", variant->name);
    words_add(environment, "CC=" COMPILER);
    words_add(environment, "CXX=" COMPILER "++");
    words_add(environment, "CFLAGS=%s %s " DEBUG_FLAGS " -ffile-prefix-map=%s=.", variant->flags,
              variant->instrumentation, root);
    words_add(environment, "LDFLAGS=%s -no-pie", variant->instrumentation);
}

bool compile_hash(const Definition *target, VariantKind variant, const char *compiler,
                  uint64_t *hash, Error *error)
{
    Buffer recipe = {0};
    char *files = string_format("%s/files", target->folder);
    bool ok = read_recipe(target, &recipe, error) && source_hash(&target->source, hash, error) &&
              (!file_exists(files) || tree_hash(files, NULL, hash, error));
    char **inputs = NULL;
    words_add(&inputs, "%s", compiler);
    words_add(&inputs, "%s", buffer_string(&recipe));
    add_flags(&inputs, &VARIANTS[variant], "");
    words_extend(&inputs, target->environment);
    array_each (input, inputs)
        *hash = hash_string(*hash, *input);
    strings_free(inputs);
    free(files);
    buffer_free(&recipe);
    return ok;
}

/* The recipe gets a copy of files/, since make and compilers choke on some paths. */
static bool lay_out_recipe(const Definition *target, const Draft *draft, Error *error)
{
    Buffer recipe = {0};
    char *script = string_format("%s/recipe.sh", draft->scratch);
    char *files = string_format("%s/files", target->folder);
    char *copy = string_format("%s/files", draft->scratch);
    bool ok = read_recipe(target, &recipe, error) &&
              file_write(script, recipe.data, recipe.size, 0644, error) &&
              (!file_exists(files) || tree_copy(files, copy, error));
    free(copy);
    free(files);
    free(script);
    buffer_free(&recipe);
    return ok;
}

static bool run_recipe(const Compilation *compilation, const char *root, const Draft *draft,
                       Error *error)
{
    const Definition *target = compilation->target;
    char *activity = string_format("compiling %s, %s", target->name, compilation->variant->name);
    Tool bash = {.folder = root, .activity = activity};
    words_split(&bash.arguments, "bash -e ../recipe.sh", BLANKS);
    add_flags(&bash.environment, compilation->variant, root);
    words_add(&bash.environment, "JOBS=%u", cores_available());
    words_add(&bash.environment, "OUT=%s", draft->folder);
    words_add(&bash.environment, "FILES=%s/files", draft->scratch);
    words_add(&bash.environment, "HOME=%s", draft->scratch);
    words_add(&bash.environment, "TMPDIR=%s", draft->scratch);
    /* Or a build that asks git for its version might find a repository around the cache. */
    words_add(&bash.environment, "GIT_CEILING_DIRECTORIES=%s", draft->scratch);
    words_extend(&bash.environment, target->environment);
    log_line(LOG_PROGRESS, "%s (only once; the log is %s)", activity, draft->log);
    bool ok = tool_run(&bash, draft, error);
    free(activity);
    return ok;
}

static bool compile(const Draft *draft, const void *context, Error *error)
{
    const Compilation *compilation = context;
    const Definition *target = compilation->target;
    const Variant *variant = compilation->variant;
    if (strpbrk(draft->folder, BLANKS))
        return fail(error, "interpreters do not compile in a path with a space; set XDG_CACHE_HOME "
                           "to one without");
    if (!toolchain_check(target, error) || !lay_out_recipe(target, draft, error))
        return false;
    char *root = source_unpack(&target->source, draft, error);
    bool ok = root && run_recipe(compilation, root, draft, error);
    free(root);
    return ok && (path_exists("%s/%s", draft->folder, variant->product) ||
                  fail(error, "%s/recipe.sh left no $OUT/%s when VARIANT was %s", target->folder,
                       variant->product, variant->name));
}

char *compile_variant(const Definition *target, VariantKind variant, const char *compiler,
                      Error *error)
{
    uint64_t hash = 0;
    if (!compile_hash(target, variant, compiler, &hash, error))
        return NULL;
    Compilation compilation = {target, &VARIANTS[variant]};
    char *name =
        string_format("%s-%s-%016" PRIx64, basename(target->folder), VARIANTS[variant].name, hash);
    char *folder = cache_obtain(SHELF_COMPILED, name, compile, &compilation, error);
    free(name);
    return folder;
}
