/* What an interpreter sees of the machine, whichever method isolates it. */
#include <libgen.h>

#include "common/containers.h"
#include "worker/exec/sandbox/init_linking.h"
#include "worker/exec/sandbox/launch.h"

const char *const mounts_devices[] = {"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom",
                                      NULL};

static const char *const libraries[] = {
    "/usr/lib", "/usr/lib64", "/lib", "/lib64", "/etc/ld.so.cache",
};

/* Packaged interpreters keep part of themselves in /usr/share, and OpenSSL gives up if its
 * settings exist but cannot be read. */
static const char *const packaged_data[] = {"/usr/share", "/etc/ssl/openssl.cnf"};

/* PREFIX/lib for a binary that is really PREFIX/bin/NAME, or NULL. */
static char *private_libraries(const char *binary)
{
    char path[PATH_MAX];
    if (!realpath(binary, path))
        return NULL;
    char *folder = dirname(path);
    char *last = strrchr(folder, '/');
    if (strcmp(last, "/bin") != 0)
        return NULL;
    return string_format("%.*s/lib", (int)(last - folder), folder);
}

char **mounts_system_paths(const Variant *binary)
{
    /* What a node has or lacks must not change how a build behaves. */
    if (binary ? binary->has_own_system && !binary->is_packaged : INIT_IS_STATIC)
        return NULL;
    char **paths = NULL;
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        arrput(paths, string_copy(libraries[i]));
    if (!binary || (binary->file[0] != '/' && !binary->is_packaged))
        return paths;

    for (size_t i = 0; i < COUNT_OF(packaged_data); i++)
        arrput(paths, string_copy(packaged_data[i]));
    if (binary->file[0] != '/')
        return paths;
    char *own = private_libraries(binary->file);
    if (own)
        arrput(paths, own);
    arrput(paths, string_copy(binary->file));
    return paths;
}
