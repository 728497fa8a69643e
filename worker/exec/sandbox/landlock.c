/* Isolation without namespaces. Landlock hides the files and the memory of other processes; the
 * seccomp filter, which is the same under both methods, takes away the network and signals. */
#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "worker/exec/sandbox/launch.h"

enum {
    /* Newer than Debian 12's headers. */
    ACCESS_TRUNCATE = 1 << 14,
    TRUNCATE_VERSION = 3,

    ACCESS_OF_FIRST_VERSION = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1,
    ACCESS_READ = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR,
    ACCESS_RUN = ACCESS_READ | LANDLOCK_ACCESS_FS_EXECUTE,
    ACCESS_WRITE = ACCESS_READ | LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_TRUNCATE,
    ACCESS_WORK = ACCESS_WRITE | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_REMOVE_FILE,
};

typedef struct {
    int descriptor;
    uint64_t handled;
} Ruleset;

static bool ruleset_make(Ruleset *ruleset, Error *error)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < 0)
        return fail_errno(error, "the kernel does not offer it");
    ruleset->handled =
        ACCESS_OF_FIRST_VERSION | (version >= TRUNCATE_VERSION ? ACCESS_TRUNCATE : 0);
    struct landlock_ruleset_attr attributes = {.handled_access_fs = ruleset->handled};
    ruleset->descriptor =
        (int)syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0);
    return ruleset->descriptor >= 0 || fail_errno(error, "cannot make a Landlock ruleset");
}

static bool allow(const Ruleset *ruleset, const char *path, uint64_t access, Error *error)
{
    int file = open(path, O_PATH | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT || errno == EACCES || fail_errno(error, "cannot open %s", path);
    struct stat status;
    if (fstat(file, &status) == 0 && !S_ISDIR(status.st_mode))
        access &= ~LANDLOCK_ACCESS_FS_READ_DIR;
    struct landlock_path_beneath_attr rule = {access & ruleset->handled, file};
    bool ok = syscall(SYS_landlock_add_rule, ruleset->descriptor, LANDLOCK_RULE_PATH_BENEATH, &rule,
                      0) == 0 ||
              fail_errno(error, "cannot make a Landlock rule for %s", path);
    close(file);
    return ok;
}

static bool allow_system(const Ruleset *ruleset, const Variant *binary, Error *error)
{
    /* Sanitizers read /proc/self, which is another folder for every process. */
    bool ok = allow(ruleset, "/proc", ACCESS_READ, error);
    for (const char *const *device = mounts_devices; *device; device++)
        ok = ok && allow(ruleset, *device, ACCESS_WRITE, error);
    char **paths = mounts_system_paths(binary);
    array_each (path, paths)
        ok = ok && allow(ruleset, *path, ACCESS_RUN, error);
    strings_free(paths);
    return ok;
}

static bool allow_shared_memory(const Ruleset *ruleset, const char *name, Error *error)
{
    char *path = string_format(SHARED_MEMORY_FOLDER "/%s", name);
    bool ok = allow(ruleset, path, ACCESS_WRITE, error);
    free(path);
    return ok;
}

static bool make_temporary_folder(char folder[PATH_MAX], Error *error)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || parent[0] != '/')
        parent = P_tmpdir;
    snprintf(folder, PATH_MAX, "%s/specular-XXXXXX", parent);
    if (mkdtemp(folder))
        return true;
    folder[0] = '\0';
    return fail_errno(error, "cannot make a working folder in %s (TMPDIR chooses another place)",
                      parent);
}

static bool add_part(const Ruleset *ruleset, const char *folder, const char *part, uint64_t access,
                     Error *error)
{
    char *path = string_format("%s/%s", folder, part);
    bool ok = folder_make(path, error) && allow(ruleset, path, access, error);
    free(path);
    return ok;
}

static bool add_script(Launch *launch, const Ruleset *ruleset, const SandboxOptions *options,
                       Error *error)
{
    const char *folder = launch->args.folder;
    launch->script_path =
        string_format("%s/" INIT_SCRIPT_FOLDER "/%s", folder, options->script_name);
    return add_part(ruleset, folder, INIT_SCRIPT_FOLDER, ACCESS_READ, error) &&
           file_write(launch->script_path, buffer_string(options->script), options->script->size,
                      S_IRUSR, error);
}

bool isolate_with_landlock(Launch *launch, const SandboxOptions *options, Error *error)
{
    Ruleset ruleset = {0};
    if (!ruleset_make(&ruleset, error))
        return false;
    launch->ruleset = ruleset.descriptor;
    launch->folder = options->folder;

    char *folder = launch->args.folder;
    return allow_system(&ruleset, options->binary, error) &&
           (!options->folder || allow(&ruleset, options->folder, ACCESS_RUN, error)) &&
           (!options->shared_memory ||
            allow_shared_memory(&ruleset, options->shared_memory, error)) &&
           make_temporary_folder(folder, error) &&
           add_part(&ruleset, folder, INIT_WORKING_FOLDER, ACCESS_WORK, error) &&
           (!options->script_name || add_script(launch, &ruleset, options, error));
}
