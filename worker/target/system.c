#include "worker/target/system.h"

#include <fnmatch.h>
#include <fts.h>
#include <limits.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/strlist.h"
#include "common/tree.h"
#include "proto/messages.h"
#include "worker/target/elf_file.h"
#include "worker/target/elf_module.h"
#include "worker/target/libraries.h"

#define LIBRARY_PATH "LD_LIBRARY_PATH="
#define LOADER_LINK "system/ld-linux-%s.so"
#define DEBUG_FOLDER "system/debug"

/* What libc opens by itself, so that no file names it as a need. */
typedef struct {
    const char *function; /* that the interpreter must call to need it; NULL if any may */
    const char *from;     /* absolute, or beside libc */
    const char *to;       /* in system/ */
    const char *variable; /* that must name the first folder of `to`, or NULL */
} LibcFile;

static const LibcFile LIBC_FILES[] = {
    {NULL, "libgcc_s.so.1", "libgcc_s.so.1"},
    {"iconv_open", "gconv", "gconv", "GCONV_PATH"},
    {"setlocale", "/usr/lib/locale/C.utf8", "locale/C.utf8", "LOCPATH"},
};

static const char *library_path_in(char **environment)
{
    const char *last = NULL;
    array_each (setting, environment)
        if (strncmp(*setting, LIBRARY_PATH, strlen(LIBRARY_PATH)) == 0)
            last = *setting + strlen(LIBRARY_PATH);
    return last;
}

static bool copy_to(const char *from, const char *folder, const char *name, Error *error)
{
    AUTO_FREE char *to = string_format("%s/%s", folder, name);
    AUTO_FREE char *parent = string_copy_part(to, (size_t)(basename(to) - to));
    return file_exists(to) || (folder_make(parent, error) && tree_copy(from, to, error));
}

/* Adds the binary's executable to the files, if it has one that glibc's loader starts. */
static bool add_loader(const char *folder, const char *name, char ***files, Error *error)
{
    AUTO_FREE char *path = string_format("%s/%s", folder, name);
    AUTO_FREE char *executable = realpath(path, NULL);
    AUTO_FREE char *loader = path_below(executable, folder) ? elf_file_loader(executable) : NULL;
    if (!loader || fnmatch("ld-linux*", basename(loader), 0) != 0)
        return true;
    strlist_add(files, "%s", executable);
    AUTO_FREE char *back = string_format("../%s" LOADER_SUFFIX, path_below(executable, folder));
    AUTO_FREE char *link = string_format("%s/" LOADER_LINK, folder, name);
    AUTO_FREE char *debug = string_format("%s/" DEBUG_FOLDER, folder);
    return copy_to(loader, folder, back + strlen("../"), error) && folder_make(debug, error) &&
           (symlink(back, link) == 0 || fail_errno(error, "cannot write %s", link));
}

static void find_modules(const char *folder, char ***files)
{
    char **modules = NULL;
    FTS *walk = fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    for (FTSENT *entry; walk && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F && strstr(entry->fts_name, ".so") &&
            elf_file_kind(entry->fts_path) == ELF_FILE_LIBRARY)
            strlist_add(&modules, "%s", entry->fts_path);
    if (walk)
        fts_close(walk);
    strlist_sort(modules);
    strlist_extend(files, modules);
    strings_free(modules);
}

static Library *find_libraries(const char *folder, char **files, char **environment)
{
    const char *more = library_path_in(environment);
    AUTO_STRINGS char **search = NULL;
    strlist_add(&search, LIBRARY_PATH "%s/root/lib:%s/system:%s/runtime%s%s", folder, folder,
                folder, more ? ":" : "", more ? more : "");
    Library *libraries = NULL;
    libraries_add(&libraries, files, search);
    return libraries;
}

static bool is_needed(const LibcFile *file, char **callers)
{
    bool is_called = !file->function;
    array_each (caller, callers)
        is_called = is_called || elf_file_names_symbol(*caller, file->function);
    return is_called;
}

static bool add_libc_files(const char *system, const char *libc, char **callers, Error *error)
{
    bool ok = true;
    for (const LibcFile *file = LIBC_FILES; ok && file < LIBC_FILES + COUNT_OF(LIBC_FILES);
         file++) {
        int folder_size = file->from[0] == '/' ? 0 : (int)(basename(libc) - libc);
        AUTO_FREE char *from = string_format("%.*s%s", folder_size, libc, file->from);
        ok = !file_exists(from) || !is_needed(file, callers) ||
             copy_to(from, system, file->to, error);
    }
    return ok;
}

/* The path of a file's installed debug file, or NULL. No frame in the C runtime names a bucket. */
static char *find_debug_file(const char *path)
{
    ElfModule file;
    if (library_is_runtime(basename(path)) || !elf_module_open(&file, path, false))
        return NULL;
    char *found = elf_module_debug_path(file.module, INSTALLED_DEBUG_FOLDER);
    elf_module_close(&file);
    if (found && file_exists(found))
        return found;
    free(found);
    return NULL;
}

static bool add_debug_file(const char *folder, const char *path, Error *error)
{
    AUTO_FREE char *debug = string_format("%s/" DEBUG_FOLDER, folder);
    AUTO_FREE char *found = find_debug_file(path);
    AUTO_FREE char *shared = found ? elf_file_shared_debug_file(found) : NULL;
    return !found ||
           (copy_to(found, debug, path_below(found, INSTALLED_DEBUG_FOLDER), error) &&
            (!shared || !file_exists(shared) || copy_to(shared, debug, basename(shared), error)));
}

static bool add_libraries(const char *folder, char **files, char **environment, Error *error)
{
    AUTO_FREE char *system = string_format("%s/system", folder);
    Library *libraries = find_libraries(folder, files, environment);
    const char *libc = NULL;
    bool ok = true;
    array_each (library, libraries) {
        /* One that is missing here too is a module's, which then cannot be loaded anywhere. */
        if (!library->path)
            continue;
        if (fnmatch("libc.so*", library->name, 0) == 0)
            libc = library->path;
        ok = ok && (path_below(library->path, folder) ||
                    (copy_to(library->path, system, library->name, error) &&
                     add_debug_file(folder, library->path, error)));
    }
    /* Last, since a libgcc_s that the files link with may be newer than the one beside libc. */
    ok = ok && (libc ? add_libc_files(system, libc, files, error)
                     : fail(error, "ldd cannot tell which libraries %s needs", files[0]));
    libraries_free(libraries);
    return ok;
}

bool system_gather(const char *folder, char **environment, Error *error)
{
    AUTO_FREE char *real = realpath(folder, NULL);
    if (!real)
        return fail_errno(error, "cannot read %s", folder);
    AUTO_STRINGS char **files = NULL;
    bool ok = add_loader(real, SOLE_BINARY, &files, error);
    for (VariantId variant = 0; ok && variant < VARIANT_COUNT; variant++)
        ok = add_loader(real, variant_name(variant), &files, error);
    if (!ok || !files)
        return ok;
    find_modules(real, &files);
    array_each (file, files)
        ok = ok && add_debug_file(real, *file, error);
    return ok && add_libraries(real, files, environment, error);
}

static bool hash_file(const char *path, uint64_t *hash, Error *error)
{
    AUTO_FREE char *debug = find_debug_file(path);
    *hash = hash_string(*hash, debug ? debug : "");
    return tree_hash(path, NULL, hash, error);
}

bool system_hash(const char *executable, char **environment, uint64_t *hash, Error *error)
{
    AUTO_STRINGS char **files = NULL;
    Library *libraries = NULL;
    strlist_add(&files, "%s", executable);
    libraries_add(&libraries, files, environment);
    bool ok = hash_file(executable, hash, error);
    array_each (library, libraries)
        ok = ok && (!library->path || hash_file(library->path, hash, error));
    libraries_free(libraries);
    return ok;
}

/* `own` is the variant's folder in the build: "" or "variants/NAME/". */
static void add_libc_variables(Variant *command, const char *folder, const char *own)
{
    for (const LibcFile *file = LIBC_FILES; file < LIBC_FILES + COUNT_OF(LIBC_FILES); file++) {
        const char *place = path_exists("%s/%ssystem/%s", folder, own, file->to) ? own : "";
        if (file->variable && path_exists("%s/%ssystem/%s", folder, place, file->to))
            strlist_add(&command->environment, "%s={build}/%ssystem/%.*s", file->variable, place,
                        (int)strcspn(file->to, "/"), file->to);
    }
}

/* The option takes the place of the variable. A deferred variant also loads the modules of the
 * build's runtime/, whose libraries are the build's. $ORIGIN is safe from a colon in the path. */
static void add_library_path(Variant *command, const char *own, const char *executable)
{
    const char *first = library_path_in(command->environment);
    Buffer path = {0};
    if (first)
        buffer_printf(&path, "%s:", first);
    if (strchr(executable + strlen(own), '/'))
        buffer_printf(&path, "{build}/%ssystem", own);
    else
        buffer_printf(&path, "$ORIGIN/system%s", *own ? ":$ORIGIN/../../system" : "");
    strlist_split(&command->arguments, "--inhibit-cache --library-path", BLANKS);
    arrput(command->arguments, buffer_take(&path));
}

/* The executable's path in the build, by way of its loader's link; NULL if there is none. */
static char *find_executable(const char *folder, const char *own, const char *link)
{
    AUTO_FREE char *path = string_format("%s/%s", folder, link);
    char back[PATH_MAX] = "";
    if (readlink(path, back, sizeof back - 1) < 0 || fnmatch("../*" LOADER_SUFFIX, back, 0) != 0)
        return NULL;
    back[strlen(back) - strlen(LOADER_SUFFIX)] = '\0';
    return string_format("%s%s", own, back + strlen("../"));
}

Variant system_command(const char *folder, const Variant *binary)
{
    AUTO_FREE char *own =
        binary->inputs ? string_format(VARIANTS_FOLDER "/%s/", binary->file) : string_copy("");
    AUTO_FREE char *link = string_format("%s" LOADER_LINK, own, binary->file);
    AUTO_FREE char *executable = find_executable(folder, own, link);
    Variant command = {string_copy(executable ? link : binary->file),
                       .is_packaged = binary->is_packaged, .has_own_system = executable != NULL};
    strlist_extend(&command.environment, binary->environment);
    if (executable) {
        add_libc_variables(&command, folder, own);
        add_library_path(&command, own, executable);
        strlist_add(&command.arguments, "{build}/%s", executable);
    }
    strlist_extend(&command.arguments, binary->arguments);
    return command;
}

void system_command_free(Variant *command)
{
    free(command->file);
    strings_free(command->arguments);
    strings_free(command->environment);
    *command = (Variant){0};
}

char *system_debug_folder(const char *folder, const char *module)
{
    const char *inside = path_below(module, folder);
    const char *variant = path_below(inside, VARIANTS_FOLDER);
    char *debug = variant ? string_format("%s/" VARIANTS_FOLDER "/%.*s/" DEBUG_FOLDER, folder,
                                          (int)strcspn(variant, "/"), variant)
                          : string_format("%s/" DEBUG_FOLDER, folder);
    if (file_exists(debug))
        return debug;
    free(debug);
    return NULL;
}
