/* What an interpreter may do with which paths where there are no namespaces, for Landlock or the
 * broker to enforce. */
#include <stdio.h>
#include <sys/stat.h>

#include "common/containers.h"
#include "common/files.h"
#include "worker/exec/sandbox/launch.h"

static void add_rule(PathRule **rules, const char *path, PathAccess access)
{
    arrput(*rules, ((PathRule){string_copy(path), access}));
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

static bool add_part(PathRule **rules, const char *folder, const char *part, PathAccess access,
                     Error *error)
{
    AUTO_FREE char *path = string_format("%s/%s", folder, part);
    add_rule(rules, path, access);
    return folder_make(path, error);
}

static bool add_script(PathRule **rules, Launch *launch, const SandboxOptions *options,
                       Error *error)
{
    const char *folder = launch->args.folder;
    launch->script_path =
        string_format("%s/" INIT_SCRIPT_FOLDER "/%s", folder, options->script_name);
    return add_part(rules, folder, INIT_SCRIPT_FOLDER, PATH_READ, error) &&
           file_write(launch->script_path, buffer_string(options->script), options->script->size,
                      S_IRUSR, error);
}

bool path_rules_make(PathRule **rules, Launch *launch, const SandboxOptions *options, Error *error)
{
    for (const char *const *device = mounts_devices; *device; device++)
        add_rule(rules, *device, PATH_WRITE);
    AUTO_STRINGS char **paths = mounts_system_paths(options->binary);
    array_each (path, paths)
        add_rule(rules, *path, PATH_RUN);
    launch->folder = options->folder;
    if (options->folder)
        add_rule(rules, options->folder, PATH_RUN);
    if (options->shared_memory) {
        AUTO_FREE char *path = string_format(SHARED_MEMORY_FOLDER "/%s", options->shared_memory);
        add_rule(rules, path, PATH_WRITE);
    }
    return make_temporary_folder(launch->args.folder, error) &&
           add_part(rules, launch->args.folder, INIT_WORKING_FOLDER, PATH_WORK, error) &&
           (!options->script_name || add_script(rules, launch, options, error));
}

void path_rules_free(PathRule *rules)
{
    array_each (rule, rules)
        free(rule->path);
    arrfree(rules);
}
