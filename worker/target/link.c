#include "worker/target/link.h"

#include <inttypes.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/strlist.h"
#include "common/subprocess.h"
#include "common/tree.h"
#include "worker/target/paths.h"

#define RUNTIME "worker/driver"

enum { FLAGS_SIZE_MAX = 64 * 1024 };

static const char COMPILE[] = COMPILER " -c -O2 " DEBUG_FLAGS;
/* The runtime puts memory back after each program, which would undo lazy binding every time.
 * Without -O0, lld shuffles the strings as it merges them, and the dictionary goes by their order.
 */
static const char LINK[] = COMPILER " -no-pie -fuse-ld=lld -Wl,-z,now,-O0 -pthread";

typedef struct {
    const TargetConfig *target;
    const VariantSpec *variant;
    const char *compiled;
    const Staging *staging;
} Linking;

static bool hash_sources(const char *folder, uint64_t *hash, Error *error)
{
    char **paths = NULL;
    strlist_from_folder(&paths, folder, "*.[ch]");
    bool ok = true;
    array_each (path, paths) {
        *hash = hash_string(*hash, basename(*path));
        ok = ok && tree_hash(*path, NULL, hash, error);
    }
    strings_free(paths);
    return ok;
}

static bool hash_runtime(uint64_t *hash, Error *error)
{
    *hash = hash_string(*hash, COMPILE);
    char *runtime = paths_shipped(RUNTIME, error);
    bool ok = runtime && hash_sources(runtime, hash, error);
    free(runtime);
    return ok;
}

bool link_hash(const Compilation *compilation, uint64_t *hash, Error *error)
{
    const TargetConfig *target = compilation->target;
    const VariantSpec *variant = compilation->variant;
    const char *folder = target_folder_with(target, "driver.c");
    if (!path_exists("%s/driver.c", folder))
        return fail(error, "%s has no driver.c; write one, or set 'protocol = reprl'", folder);
    const char *flags[] = {LINK, variant->driver_flags, variant->runtime_flags,
                           variant->link_flags};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        *hash = hash_string(*hash, flags[i]);
    return hash_runtime(hash, error) && hash_sources(folder, hash, error);
}

static bool read_flags(const char *compiled, const char *name, char ***flags, Error *error)
{
    char *path = string_format("%s/%s", compiled, name);
    Buffer text = {0};
    bool ok = !file_exists(path) || file_read(path, FLAGS_SIZE_MAX, &text, error);
    strlist_split(flags, text.data, BLANKS);
    buffer_free(&text);
    free(path);
    return ok;
}

static bool add_runtime_flags(const VariantSpec *variant, char ***flags, Error *error)
{
    char *root = paths_shipped(".", error);
    if (!root)
        return false;
    strlist_add(flags, "-iquote%s", root);
    strlist_add(flags, "-ffile-prefix-map=%s=.", root);
    strlist_add(flags, "-D_GNU_SOURCE");
    strlist_split(flags, variant->runtime_flags, BLANKS);
    free(root);
    return true;
}

bool link_driver_flags(const VariantSpec *variant, const char *compiled, char ***flags,
                       Error *error)
{
    char **wanted = NULL;
    strlist_add(&wanted, "-Iinclude");
    bool ok =
        add_runtime_flags(variant, flags, error) && read_flags(compiled, "cflags", &wanted, error);
    array_each (flag, wanted) {
        if (strncmp(*flag, "-I", 2) == 0 && (*flag)[2] != '/')
            strlist_add(flags, "-isystem%s/%s", compiled, *flag + 2);
        else
            strlist_add(flags, "%s", *flag);
    }
    strings_free(wanted);
    return ok;
}

/* Runs the compiler, unless `ready` says that gathering its arguments failed. */
static bool run_compiler(const Linking *linking, Subprocess *clang, bool ready, Error *error)
{
    if (!ready) {
        strings_free(clang->arguments);
        return false;
    }
    strlist_extend(&clang->environment, linking->target->environment);
    return staging_run(linking->staging, clang, error);
}

static bool compile_runtime(const Staging *staging, const void *context, Error *error)
{
    Linking linking = *(const Linking *)context;
    linking.staging = staging;
    char *runtime = paths_shipped("./" RUNTIME, error);
    Subprocess clang = {.folder = staging->folder, .activity = "compiling the runtime"};
    strlist_split(&clang.arguments, COMPILE, BLANKS);
    strlist_add(&clang.arguments, "-fdebug-compilation-dir=.");
    bool ready = runtime && add_runtime_flags(linking.variant, &clang.arguments, error);
    if (ready)
        strlist_from_folder(&clang.arguments, runtime, "*.c");
    free(runtime);
    return run_compiler(&linking, &clang, ready, error);
}

/* The folder of the runtime's objects, which all targets share, or NULL. */
static char *obtain_runtime(const Linking *linking, const char *compiler, Error *error)
{
    uint64_t hash = hash_string(hash_string(0, compiler), linking->variant->runtime_flags);
    array_each (setting, linking->target->environment)
        hash = hash_string(hash, *setting);
    if (!hash_runtime(&hash, error))
        return NULL;
    char *name = string_format("runtime-%s-%016" PRIx64, linking->variant->name, hash);
    char *folder = cache_obtain(SECTION_COMPILED, name, compile_runtime, linking, error);
    free(name);
    return folder;
}

static bool compile_driver(const Linking *linking, const char *object, Error *error)
{
    Subprocess clang = {.folder = target_folder_with(linking->target, "driver.c"),
                        .activity = "compiling driver.c"};
    strlist_split(&clang.arguments, COMPILE, BLANKS);
    strlist_split(&clang.arguments, "-Werror=implicit-function-declaration driver.c", BLANKS);
    strlist_split(&clang.arguments, linking->variant->driver_flags, BLANKS);
    strlist_add(&clang.arguments, "-fdebug-compilation-dir=.");
    strlist_add(&clang.arguments, "-ffile-prefix-map=%s=.", linking->compiled);
    strlist_add(&clang.arguments, "-o%s", object);
    bool ready = link_driver_flags(linking->variant, linking->compiled, &clang.arguments, error);
    return run_compiler(linking, &clang, ready, error);
}

static bool link_objects(const Linking *linking, const char *driver, const char *runtime,
                         Error *error)
{
    Subprocess clang = {.folder = linking->compiled, .activity = "linking the driver"};
    strlist_split(&clang.arguments, LINK, BLANKS);
    strlist_split(&clang.arguments, linking->variant->link_flags, BLANKS);
    strlist_add(&clang.arguments, "-o%s/%s", linking->staging->folder, linking->variant->name);
    strlist_add(&clang.arguments, "%s", driver);
    strlist_from_folder(&clang.arguments, runtime, "*.o");
    char *libraries = string_format("%s/lib", linking->compiled);
    strlist_from_folder(&clang.arguments, libraries, "*.[ao]");
    free(libraries);
    bool ready = read_flags(linking->compiled, "ldflags", &clang.arguments, error);
    return run_compiler(linking, &clang, ready, error);
}

bool link_binary(const Compilation *compilation, const char *compiled, const Staging *staging,
                 Error *error)
{
    Linking linking = {compilation->target, compilation->variant, compiled, staging};
    char *driver = string_format("%s/driver-%s.o", staging->scratch, linking.variant->name);
    char *runtime = compile_driver(&linking, driver, error)
                        ? obtain_runtime(&linking, compilation->compiler, error)
                        : NULL;
    bool ok = runtime && link_objects(&linking, driver, runtime, error);
    free(runtime);
    free(driver);
    return ok;
}
