/* Isolation by namespaces. The init is process 1, so the kernel kills the rest when it ends. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/tools.h"
#include "worker/exec/sandbox/launch.h"

#define BUILD_FOLDER "/build"
#define WORKING_FOLDER "/tmp"

#define ADD(launch, ...) add_words(launch, (const char *[]){__VA_ARGS__, NULL})

static void add_words(Launch *launch, const char *const *words)
{
    for (; *words; words++)
        arrput(launch->command, string_copy(*words));
}

static void add_number(Launch *launch, const char *option, int number)
{
    ADD(launch, option);
    arrput(launch->command, string_format("%d", number));
}

static void mount_system(Launch *launch, const Variant *binary)
{
    char **paths = mounts_system_paths(binary);
    if (!paths) /* The init may need the system's libraries itself. */
        paths = mounts_system_paths(NULL);
    array_each (path, paths)
        ADD(launch, "--ro-bind-try", *path, *path);
    strings_free(paths);
    if (*TOOLS_PREFIX) /* There the init has its libdw. */
        ADD(launch, "--ro-bind-try", TOOLS_PREFIX "/lib", TOOLS_PREFIX "/lib");

    for (const char *const *device = mounts_devices; *device; device++)
        ADD(launch, "--dev-bind", *device, *device);
    /* Read-only, or a script could fake a crash by writing to /proc/self/mem. */
    ADD(launch, "--proc", "/proc", "--remount-ro", "/proc");
}

static void mount_shared_memory(Launch *launch, const char *name)
{
    char *path = string_format(SHARED_MEMORY_FOLDER "/%s", name);
    ADD(launch, "--bind", path, path);
    free(path);
}

static bool mount_script(Launch *launch, const SandboxOptions *options, Error *error)
{
    launch->script = memfd_create("script", MFD_CLOEXEC);
    if (launch->script < 0 || pwrite(launch->script, buffer_string(options->script),
                                     options->script->size, 0) != (ssize_t)options->script->size)
        return fail_errno(error, "cannot hold the script in memory");
    launch->script_path = string_format("/" INIT_SCRIPT_FOLDER "/%s", options->script_name);
    add_number(launch, "--file", INIT_SCRIPT);
    ADD(launch, launch->script_path);
    return true;
}

static bool isolate(Launch *launch, const SandboxOptions *options, bool has_size, Error *error)
{
    /* Not --die-with-parent: it misses a parent that dies early. The init's socket does not. */
    ADD(launch, "bwrap", "--unshare-all", "--unshare-user", "--as-pid-1", "--cap-drop", "ALL",
        "--hostname", "sandbox");
    if (has_size)
        add_number(launch, "--size", SANDBOX_FOLDER_SIZE_MAX);
    ADD(launch, "--tmpfs", WORKING_FOLDER, "--chdir", WORKING_FOLDER);
    mount_system(launch, options->binary);

    launch->folder = BUILD_FOLDER;
    if (options->folder)
        ADD(launch, "--ro-bind", options->folder, BUILD_FOLDER);
    if (options->shared_memory)
        mount_shared_memory(launch, options->shared_memory);
    if (options->script_name && !mount_script(launch, options, error))
        return false;
    ADD(launch, "--remount-ro", "/", "--");
    return true;
}

bool isolate_with_bubblewrap(Launch *launch, const SandboxOptions *options, Error *error)
{
    return isolate(launch, options, true, error);
}

/* Before 0.7 there is no --size, so only the init's checks bound the working folder. */
bool isolate_with_old_bubblewrap(Launch *launch, const SandboxOptions *options, Error *error)
{
    return isolate(launch, options, false, error);
}
