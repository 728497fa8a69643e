#include "worker/target/installation.h"

#include <fnmatch.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/strlist.h"
#include "common/tree.h"
#include "worker/target/elf_file.h"
#include "worker/target/elf_module.h"
#include "worker/target/libraries.h"
#include "worker/target/pc_table.h"

typedef struct {
    const TargetConfig *target;
    const char *folder;
    char executable[PATH_MAX];
    char **modules;     /* every shared library among the copied files, where it came from */
    char **executables; /* those that were passed over */
    Library *libraries;
} Installation;

void installation_locate(Variant *command, const char *folder)
{
    AUTO_FREE char *root = string_format("%s/root", folder);
    strlist_replace(command->arguments, "{root}", root);
    strlist_replace(command->environment, "{root}", root);
    strlist_add(&command->environment, "LD_LIBRARY_PATH=%s/root/lib:%s/system", folder, folder);
}

static void installation_free(Installation *installation)
{
    strings_free(installation->modules);
    strings_free(installation->executables);
    libraries_free(installation->libraries);
}

static char *folder_of(const char *path)
{
    return string_copy_part(path, (size_t)(strrchr(path, '/') - path));
}

static bool copy_file(const char *from, const char *to, Error *error)
{
    AUTO_FREE char *folder = folder_of(to);
    unlink(to); /* or a link there would be followed */
    return folder_make(folder, error) && tree_copy(from, to, error);
}

static bool copy_entry(Installation *installation, const FTSENT *entry, const char *to,
                       Error *error)
{
    const char *from = entry->fts_path;
    if (entry->fts_info == FTS_D)
        return folder_make(to, error);
    if (entry->fts_info == FTS_SL) {
        char destination[PATH_MAX] = "";
        return (readlink(from, destination, PATH_MAX - 1) > 0 && symlink(destination, to) == 0) ||
               fail_errno(error, "cannot copy %s", from);
    }
    if (entry->fts_info != FTS_F)
        return true;
    ElfFileKind kind = elf_file_kind(from);
    if (kind == ELF_FILE_LIBRARY) {
        strlist_add(&installation->modules, "%s", from);
    } else if (kind != ELF_FILE_NONE) {
        strlist_add(&installation->executables, "%s", from);
        return true;
    }
    return tree_copy(from, to, error);
}

/* Copies `path`, which lies in `root`, to the same place below root/. Nothing may start a process
 * in the sandbox, so executables stay behind. */
static bool copy_files(Installation *installation, const char *root, const char *path, Error *error)
{
    AUTO_STRINGS char **patterns = NULL;
    strlist_from_config(&patterns, &installation->target->config, "build", "leave_out", BLANKS);
    if (!patterns && installation->target->build_command)
        strlist_split(&patterns, NOT_NEEDED_TO_RUN, BLANKS);
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    bool ok = walk || fail_errno(error, "cannot read %s", path);
    for (FTSENT *entry; ok && (entry = fts_read(walk));) {
        bool is_left_out = false;
        array_each (pattern, patterns)
            is_left_out |= entry->fts_level > 0 && fnmatch(*pattern, entry->fts_name, 0) == 0;
        AUTO_FREE char *to =
            string_format("%s/root%s", installation->folder, entry->fts_path + strlen(root));
        if (is_left_out)
            fts_set(walk, entry, FTS_SKIP);
        else
            ok = copy_entry(installation, entry, to, error);
    }
    if (walk)
        fts_close(walk);
    return ok;
}

static int machine_of(const char *path)
{
    ElfModule file;
    GElf_Ehdr header;
    bool is_elf = elf_module_open(&file, path, false) && gelf_getehdr(file.elf, &header);
    elf_module_close(&file);
    return is_elf ? header.e_machine : EM_NONE;
}

static bool check_executable(const char *path, const char *shown, Error *error)
{
    switch (elf_file_kind(path)) {
    case ELF_FILE_DYNAMIC:
        return machine_of(path) == machine_of("/proc/self/exe") ||
               fail(error,
                    "%s is for another processor, or has 32 bits; use one that is built for this "
                    "machine, without -m32",
                    shown);
    case ELF_FILE_STATIC:
        return fail(error,
                    "%s is linked statically, so nothing can be loaded into it; use a dynamically "
                    "linked one, or have 'specular target add' compile its --source",
                    shown);
    case ELF_FILE_LIBRARY:
        return fail(error, "%s is a library; give the executable that runs scripts", shown);
    case ELF_FILE_NONE:
        break;
    }
    return fail(error,
                "%s is not an ELF executable. If it is a wrapper script, as version managers "
                "install, give the binary that it starts in the end",
                shown);
}

static bool find_libraries(Installation *installation, char **environment, Error *error)
{
    AUTO_STRINGS char **files = NULL;
    strlist_add(&files, "%s", installation->executable);
    libraries_add(&installation->libraries, files, environment);
    array_each (library, installation->libraries)
        if (!library->path)
            return fail(error,
                        "%s needs %s, which the loader does not find; install it, or set "
                        "LD_LIBRARY_PATH when you add the target",
                        basename(installation->executable), library->name);
    return true;
}

static bool is_copied(const Library *library)
{
    return library->path && (library->is_own || !path_is_system_library(library->path));
}

static bool copy_libraries(const Installation *installation, Error *error)
{
    bool ok = true;
    array_each (library, installation->libraries) {
        AUTO_FREE char *to = string_format("%s/%s/%s", installation->folder,
                                           library->is_own ? "root/lib" : "system", library->name);
        ok = ok && (!is_copied(library) || copy_file(library->path, to, error));
    }
    return ok;
}

/* `place` is the executable's below root/. */
static bool copy_executable(const Installation *installation, const char *place, const char *name,
                            Error *error)
{
    AUTO_FREE char *inside = string_format("root/%s", place);
    AUTO_FREE char *to = string_format("%s/%s", installation->folder, inside);
    AUTO_FREE char *link = string_format("%s/%s", installation->folder, name);
    return copy_file(installation->executable, to, error) &&
           (symlink(inside, link) == 0 || fail_errno(error, "cannot write %s", link));
}

static bool find_prebuilt(Installation *installation, Error *error)
{
    const TargetConfig *target = installation->target;
    if (!realpath(target->prebuilt_binary, installation->executable))
        return fail_errno(error, "cannot read %s", target->prebuilt_binary);
    if (!check_executable(installation->executable, target->prebuilt_binary, error) ||
        !find_libraries(installation, target->environment, error))
        return false;
    libraries_mark_own(installation->libraries, installation->executable);
    return true;
}

/* PREFIX/bin/NAME keeps it in folders that are named like itself. */
static char **find_related_folders(const Installation *installation)
{
    AUTO_FREE char *bin = folder_of(installation->executable);
    AUTO_FREE char *prefix = strcmp(basename(bin), "bin") == 0 ? folder_of(bin) : NULL;
    AUTO_STRINGS char **paths = NULL;
    char **folders = NULL;
    if (prefix && *prefix) /* lib, lib64 and share; /usr/share is never sought by the prefix */
        paths = paths_like(prefix, strcmp(prefix, "/usr") == 0 ? "/lib*/*" : "/[ls][ih][ba]*/*");
    array_each (path, paths)
        if (path_is_folder(*path) &&
            names_are_related(basename(*path), basename(installation->executable)))
            strlist_add(&folders, "%s", *path);
    return folders;
}

/* In /usr, all but the one with its very name hold what other packages add, which has no bound. */
static bool is_standard_library(const Installation *installation, const char *folder)
{
    return fnmatch("/usr/lib*/*", folder, FNM_PATHNAME) != 0 ||
           strcmp(basename(folder), basename(installation->executable)) == 0;
}

static bool hash_standard_library(const Installation *installation, uint64_t *hash, Error *error)
{
    AUTO_STRINGS char **folders = find_related_folders(installation), **patterns = NULL;
    strlist_from_config(&patterns, &installation->target->config, "build", "leave_out", BLANKS);
    AUTO_FREE char *left_out = strlist_join(patterns, "|");
    /* Caches come and go as the interpreter is used. */
    AUTO_FREE char *skipped = string_format("?(*/)@(%s|__*cache__)?(/*)", left_out);
    bool ok = true;
    *hash = hash_string(*hash, skipped);
    array_each (folder, folders)
        ok = ok && (!is_standard_library(installation, *folder) ||
                    tree_hash(*folder, skipped, hash, error));
    return ok;
}

bool installation_hash_prebuilt(const TargetConfig *target, uint64_t *hash, Error *error)
{
    Installation installation = {target};
    bool ok = find_prebuilt(&installation, error) &&
              tree_hash(installation.executable, NULL, hash, error) &&
              hash_standard_library(&installation, hash, error);
    array_each (library, installation.libraries)
        ok = ok && (!is_copied(library) || tree_hash(library->path, NULL, hash, error));
    installation_free(&installation);
    return ok;
}

/* An interpreter that finds its standard library in the build looks for the rest beside it. */
static bool copy_standard_library(Installation *installation, Error *error)
{
    AUTO_STRINGS char **folders = find_related_folders(installation);
    bool ok = true, has_one = false;
    array_each (folder, folders)
        has_one |= is_standard_library(installation, *folder);
    for (char **folder = folders; has_one && folder < folders + arrlen(folders); folder++) {
        AUTO_FREE char *parent = folder_of(*folder), *prefix = folder_of(parent);
        AUTO_FREE char *to = string_format("%s/root/%s", installation->folder, basename(parent));
        AUTO_FREE char *link = string_format("%s/%s", to, basename(*folder));
        ok = ok && folder_make(to, error) &&
             (is_standard_library(installation, *folder)
                  ? copy_files(installation, prefix, *folder, error)
                  : symlink(*folder, link) == 0 || fail_errno(error, "cannot write %s", link));
    }
    return ok;
}

bool installation_copy_prebuilt(const TargetConfig *target, const char *folder, Error *error)
{
    Installation installation = {target, folder};
    bool ok = find_prebuilt(&installation, error) && copy_standard_library(&installation, error);
    libraries_add(&installation.libraries, installation.modules, target->environment);
    AUTO_FREE char *place = string_format("bin/%s", basename(installation.executable));
    ok = ok && copy_libraries(&installation, error) &&
         copy_executable(&installation, place, SOLE_BINARY, error);
    installation_free(&installation);
    return ok;
}

static bool fail_unbuilt(const Installation *installation, const char *tree, Error *error)
{
    AUTO_STRINGS char **names = NULL;
    array_each (path, installation->executables)
        strlist_add(&names, "%s", *path + strlen(tree) + 1);
    strlist_sort(names);
    AUTO_FREE char *list = strlist_join(names, ", ");
    return fail(error, "the build command made no %s; %s%s", installation->target->built_binary,
                names ? "repeat this with one of these as --binary, and nothing is compiled again: "
                      : "it made no executable in the source's folder",
                list);
}

/* Where a program has libraries of its own, libtool leaves a script in its place. */
static bool find_built(Installation *installation, const char *tree, Error *error)
{
    const char *binary = installation->target->built_binary;
    const char *name = basename(binary);
    char *path = string_format("%s/%.*s.libs/%s", tree, (int)(name - binary), binary, name);
    if (!file_exists(path)) {
        free(path);
        path = string_format("%s/%s", tree, binary);
    }
    bool is_built = realpath(path, installation->executable) &&
                    path_below(installation->executable, tree) && !path_is_folder(path);
    free(path);
    return is_built ? check_executable(installation->executable, binary, error)
                    : fail_unbuilt(installation, tree, error);
}

/* The tree has moved since it was linked, so the loader is told of each folder with a library. */
static char **search_environment(const Installation *installation)
{
    AUTO_STRINGS char **folders = NULL;
    array_each (module, installation->modules) {
        AUTO_FREE char *folder = folder_of(*module);
        if (!strlist_contain(folders, folder))
            strlist_add(&folders, "%s", folder);
    }
    strlist_sort(folders);
    static const char SETTING[] = "LD_LIBRARY_PATH=";
    array_each (setting, installation->target->environment)
        if (strncmp(*setting, SETTING, strlen(SETTING)) == 0)
            strlist_add(&folders, "%s", *setting + strlen(SETTING));
    AUTO_FREE char *path = strlist_join(folders, ":");
    char **environment = NULL;
    strlist_add(&environment, "%s%s", SETTING, path);
    return environment;
}

static void remove_copy(const Installation *installation, const char *tree, const char *path)
{
    AUTO_FREE char *copy = string_format("%s/root%s", installation->folder, path + strlen(tree));
    unlink(copy);
}

/* A library of the tree moves to root/lib/. Two copies would each get their own edges. */
static void claim_libraries(const Installation *installation, const char *tree)
{
    array_each (library, installation->libraries) {
        char real[PATH_MAX];
        library->is_own = library->path && realpath(library->path, real) && path_below(real, tree);
        if (library->is_own)
            remove_copy(installation, tree, real);
    }
}

static char **functions_in(const char *path)
{
    ElfModule file;
    char **names = NULL;
    int count = elf_module_open(&file, path, false) ? dwfl_module_getsymtab(file.module) : 0;
    for (int i = 0; i < count; i++) {
        GElf_Sym symbol;
        const char *name = dwfl_module_getsym(file.module, i, &symbol, NULL);
        if (name && symbol.st_size > 0 && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
            strlist_add(&names, "%s", name);
    }
    elf_module_close(&file);
    strlist_sort(names);
    return names;
}

/* Both lists are sorted. */
static size_t count_common(char **left, char **right)
{
    size_t count = 0;
    for (size_t i = 0, j = 0; i < arrlenu(left) && j < arrlenu(right);) {
        int order = strcmp(left[i], right[j]);
        count += order == 0;
        i += order <= 0;
        j += order >= 0;
    }
    return count;
}

/* Many builds also make the interpreter as a library, which its command does not use. That would
 * be loaded like a module, and double the edges. It is known by having mostly the same functions.
 */
static void drop_second_interpreters(const Installation *installation, const char *tree)
{
    AUTO_STRINGS char **own = functions_in(installation->executable);
    array_each (module, installation->modules) {
        AUTO_STRINGS char **names = functions_in(*module);
        if (2 * count_common(own, names) > MAX(arrlenu(names), arrlenu(own)))
            remove_copy(installation, tree, *module);
    }
}

static bool has_section(const Installation *installation, const char *name)
{
    bool has = elf_file_section_size(installation->executable, name) > 0;
    array_each (module, installation->modules)
        has = has || elf_file_section_size(*module, name) > 0;
    return has;
}

static bool check_instrumented(const Installation *installation, VariantId variant, Error *error)
{
    const char *binary = installation->target->built_binary;
    if (variant == VARIANT_FAST && !has_section(installation, COUNTERS_SECTION))
        return fail(error,
                    "%s has no coverage, so it was not compiled with $CC, cc, gcc or clang from "
                    "PATH; override its compiler in the build command, as in: make CC=cc CXX=c++",
                    binary);
    return has_section(installation, ".debug_line") ||
           fail(error,
                "%s has lost its debug information; leave out the step of the build that strips it",
                binary);
}

bool installation_copy_built(const TargetConfig *target, const char *tree, VariantId variant,
                             const char *folder, Error *error)
{
    Installation installation = {target, folder};
    char root[PATH_MAX];
    if (!realpath(tree, root))
        return fail_errno(error, "cannot read %s", tree);
    bool ok = copy_files(&installation, root, root, error) &&
              find_built(&installation, root, error) &&
              check_instrumented(&installation, variant, error);
    AUTO_STRINGS char **environment = search_environment(&installation);
    ok = ok && find_libraries(&installation, environment, error);
    libraries_add(&installation.libraries, installation.modules, environment);
    claim_libraries(&installation, root);
    drop_second_interpreters(&installation, root);
    ok = ok && copy_libraries(&installation, error) &&
         copy_executable(&installation, installation.executable + strlen(root) + 1,
                         variant_name(variant), error);
    installation_free(&installation);
    return ok;
}
