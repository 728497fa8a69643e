#include "worker/target/extension.h"

#include <stdio.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/strlist.h"
#include "common/subprocess.h"
#include "common/tree.h"
#include "worker/target/elf_file.h"
#include "worker/target/elf_module.h"
#include "worker/target/installation.h"
#include "worker/target/libraries.h"
#include "worker/target/paths.h"
#include "worker/target/toolchain.h"

#define ASAN_SHIM "deploy/extension/asan_shim.c"

static const char ADD_ASAN[] =
    "mkdir -p \"$1/root/lib\" && cd \"$1/root/lib\" && " COMPILER
    " -O2 -D_GNU_SOURCE -shared -fPIC \"$SHIM\" -o asan-shim.so && cp \"$(" COMPILER
    " -print-file-name=libclang_rt.asan-$(uname -m).so)\" libasan.so";

/* A target that only copies the interpreter. It owns nothing. */
static TargetConfig interpreter_of(const TargetConfig *target)
{
    TargetConfig interpreter = *target;
    interpreter.prebuilt_binary = target->built_binary;
    return interpreter;
}

bool extension_hash(const TargetConfig *target, uint64_t *hash, Error *error)
{
    if (!target->extension_module)
        return true;
    TargetConfig interpreter = interpreter_of(target);
    *hash = hash_string(*hash, target->extension_module);
    if (extension_is_built_alone(target))
        return installation_hash_prebuilt(&interpreter, hash, error);
    return target->extension_module[0] != '/' ||
           tree_hash(target->extension_module, NULL, hash, error);
}

static bool add_asan(const TargetConfig *target, const char *folder, Error *error)
{
    AUTO_FREE char *shim = paths_shipped(ASAN_SHIM, error);
    if (!shim)
        return false;
    AUTO_STRINGS char **environment = NULL;
    strlist_extend(&environment, target->environment);
    strlist_add(&environment, "SHIM=%s", shim);
    AUTO_FREE char *output = shell_output(ADD_ASAN, folder, environment);
    return output || fail(error, "cannot copy " COMPILER "'s shared ASan library; on Debian it is "
                                 "in the package libclang-rt-dev");
}

bool extension_install_interpreter(const TargetConfig *target, VariantId variant,
                                   const char *folder, Error *error)
{
    TargetConfig interpreter = interpreter_of(target);
    AUTO_FREE char *link = string_format("%s/" SOLE_BINARY, folder);
    AUTO_FREE char *renamed = string_format("%s/%s", folder, variant_name(variant));
    return installation_copy_prebuilt(&interpreter, folder, error) &&
           (rename(link, renamed) == 0 || fail_errno(error, "cannot write %s", renamed)) &&
           (variant == VARIANT_FAST || add_asan(target, folder, error));
}

static bool check_module(const TargetConfig *target, const char *tree, const char *path,
                         Error *error)
{
    const char *shown = target->extension_module;
    if (shown[0] != '/' && !file_exists(path)) {
        AUTO_FREE char *made =
            shell_output("cd \"$1\" && find . -name '*.so' -printf '%P ' | cut -c-300", tree, NULL);
        return fail(error, "the build command made no %s; its shared libraries are: %s", shown,
                    made && *made ? made : "none");
    }
    if (access(path, R_OK) != 0)
        return fail_errno(error, "cannot read %s", shown);
    return elf_file_kind(path) == ELF_FILE_LIBRARY ||
           fail(error, "%s is no shared library; give the module's .so file", shown);
}

/* The tree has moved since it was linked, so the loader is told of each folder with a library. */
static Library *find_libraries(const TargetConfig *target, const char *tree, const char *path)
{
    AUTO_STRINGS char **environment = NULL, **files = NULL;
    strlist_extend(&environment, target->environment);
    AUTO_FREE char *folders =
        tree ? shell_output("find \"$1\" -name '*.so*' -printf %h:; printf %s \"$LD_LIBRARY_PATH\"",
                            tree, environment)
             : NULL;
    if (folders)
        strlist_add(&environment, "LD_LIBRARY_PATH=%s", folders);
    Library *libraries = NULL;
    strlist_add(&files, "%s", path);
    libraries_add(&libraries, files, environment);
    return libraries;
}

/* One that neither the system nor the interpreter has counts as a part of the extension. */
static bool add_library(const Library *library, const char *folder, Error *error)
{
    if (path_exists("%s/root/lib/%s", folder, library->name) ||
        path_exists("%s/system/%s", folder, library->name) ||
        (library->path && path_is_system_library(library->path)))
        return true;
    if (!library->path)
        return fail(error,
                    "its extension needs %s, which the loader does not find; install it, or set "
                    "LD_LIBRARY_PATH when you add the target",
                    library->name);
    AUTO_FREE char *own = string_format("%s/" EXTENSION_FOLDER "/lib", folder);
    AUTO_FREE char *copy = string_format("%s/%s", own, library->name);
    AUTO_FREE char *searched = string_format("%s/root/lib", folder);
    AUTO_FREE char *link = string_format("%s/%s", searched, library->name);
    AUTO_FREE char *back = string_format("../../" EXTENSION_FOLDER "/lib/%s", library->name);
    return folder_make(own, error) && folder_make(searched, error) &&
           tree_copy(library->path, copy, error) &&
           (symlink(back, link) == 0 || fail_errno(error, "cannot write %s", link));
}

bool extension_install(const TargetConfig *target, const char *tree, const char *folder,
                       Error *error)
{
    const char *module = target->extension_module;
    if (!module)
        return true;
    AUTO_FREE char *path =
        module[0] == '/' ? string_copy(module) : string_format("%s/%s", tree, module);
    AUTO_FREE char *own = string_format("%s/" EXTENSION_FOLDER, folder);
    AUTO_FREE char *copy = string_format("%s/%s", own, basename(module));
    if (!check_module(target, tree, path, error) || !folder_make(own, error) ||
        !tree_copy(path, copy, error))
        return false;
    Library *libraries = find_libraries(target, tree, path);
    bool ok = true;
    array_each (library, libraries)
        ok = ok && add_library(library, folder, error);
    libraries_free(libraries);
    return ok;
}

char *extension_find(const char *folder)
{
    AUTO_STRINGS char **paths = paths_like(folder, "/" EXTENSION_FOLDER "/*.so*");
    return paths ? string_copy(paths[0]) : NULL;
}

bool extension_read_strings(const Build *build, Buffer *strings)
{
    AUTO_FREE char *path = extension_find(build->folder);
    ElfModule file;
    GElf_Shdr header;
    if (!path || !elf_module_open(&file, path, false))
        return false;
    const Elf_Data *data = elf_getdata(elf_module_section(&file, ".rodata", &header), NULL);
    if (data && data->d_buf)
        buffer_add(strings, data->d_buf, data->d_size);
    elf_module_close(&file);
    return true;
}
