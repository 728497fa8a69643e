#include "worker/target/libraries.h"

#include <ctype.h>
#include <fnmatch.h>
#include <strings.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/strlist.h"
#include "common/subprocess.h"
#include "worker/target/elf_file.h"

/* An executable with this much less code than one of its libraries is only a shell around it. */
enum { SHELL_RATIO = 8, RELATED_LETTERS_MIN = 3 };

#define ARROW " => "
#define C_RUNTIME "@(ld-*|lib@(c|m|pthread|gcc_s|stdc++|c++|c++abi|unwind|?(a|ub|t)san|clang_rt).*)"

static const char LIST[] = "printf %s \"$1\" | xargs -r -d '\\n' ldd; :";

/* "\tNAME => PATH (ADDRESS)" or "\tNAME => not found" */
static void add_line(Library **libraries, char *line)
{
    char *arrow = strstr(line, ARROW);
    if (line[0] != '\t' || !arrow)
        return;
    *arrow = '\0';
    const char *name = line + 1;
    const char *path = arrow + strlen(ARROW);
    const char *address = strrchr(path, '(');
    if (strchr(name, '/'))
        return;
    array_each (known, *libraries)
        if (strcmp(known->name, name) == 0)
            return;
    Library library = {string_copy(name),
                       address ? string_copy_part(path, (size_t)(address - 1 - path)) : NULL};
    arrput(*libraries, library);
}

void libraries_add(Library **libraries, char **files, char **environment)
{
    char *list = strlist_join(files, "\n");
    char *output = shell_output(LIST, list, environment);
    for (char *rest = output; rest;)
        add_line(libraries, strsep(&rest, "\n"));
    free(output);
    free(list);
}

bool library_is_runtime(const char *name)
{
    return fnmatch(C_RUNTIME, name, FNM_EXTMATCH) == 0;
}

bool path_is_system_library(const char *path)
{
    return fnmatch("?(/usr)/lib?(64)/*", path, FNM_EXTMATCH) == 0;
}

static size_t count_letters(const char *name)
{
    size_t count = 0;
    while (isalpha((unsigned char)name[count]))
        count++;
    return count;
}

bool names_are_related(const char *one, const char *other)
{
    size_t count = MIN(count_letters(one), count_letters(other));
    return count >= RELATED_LETTERS_MIN && strncasecmp(one, other, count) == 0;
}

/* A prefix such as conda's has its own copies of general libraries. The system has namesakes. */
static bool is_general(const Library *library)
{
    if (path_is_system_library(library->path))
        return true;
    char *pattern = string_format("/%.*s.so*", (int)strcspn(library->name, "."), library->name);
    bool has_namesake = false;
    const char *const folders[] = {"/usr/lib", "/usr/lib64", "/usr/lib/*-linux-*"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        char *whole = string_format("%s%s", folders[i], pattern);
        char **found = paths_like("", whole);
        has_namesake |= arrlen(found) > 0;
        strings_free(found);
        free(whole);
    }
    free(pattern);
    return has_namesake;
}

void libraries_mark_own(Library *libraries, const char *executable)
{
    Library *largest = NULL;
    uint64_t most = SHELL_RATIO * elf_file_section_size(executable, ".text");
    bool has_own = false;
    array_each (library, libraries) {
        if (!library->path || library_is_runtime(library->name))
            continue;
        const char *stem = library->name + (strncmp(library->name, "lib", 3) == 0 ? 3 : 0);
        library->is_own = names_are_related(stem, basename(executable)) || !is_general(library);
        has_own |= library->is_own;
        uint64_t size = elf_file_section_size(library->path, ".text");
        if (size > most) {
            most = size;
            largest = library;
        }
    }
    if (largest && !has_own)
        largest->is_own = true;
}

void libraries_free(Library *libraries)
{
    array_each (library, libraries) {
        free(library->name);
        free(library->path);
    }
    arrfree(libraries);
}
