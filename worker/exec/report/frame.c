#include "worker/exec/report/frame.h"

#include <fnmatch.h>
#include <stdio.h>

#include "common/memory.h"

static const char *const foreign_functions[] = {
    "__asan*",          "__ubsan*",       "__lsan*",          "__sanitizer*", "__interceptor_*",
    "_ZN*__asan*",      "_ZN*__ubsan*",   "_ZN*__sanitizer*", "__libc_*",     "__GI_*",
    "__pthread_*",      "__assert_fail*", "_start",           "abort",        "raise",
    "malloc",           "calloc",         "realloc",          "free",         "operator new*",
    "operator delete*",
};

static const char *const foreign_files[] = {
    "driver.c",   "*/driver.c",     "*worker/driver/*", "*compiler-rt/*",
    "*sysdeps/*", "/usr/include/*", "*/include/c++/*",  "*/lib/clang/*",
};

static bool is_listed(const char *text, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], text, 0) == 0)
            return true;
    return false;
}

/* An absolute path tells of the machine that built the binary, so only its end is kept. */
static const char *relative_part(const char *file)
{
    if (file[0] == '/') {
        const char *name = strrchr(file, '/');
        const char *folder = memrchr(file, '/', (size_t)(name - file));
        return (folder ? folder : name) + 1;
    }
    while (file[0] == '.' && file[1] == '/')
        file += 2;
    return file;
}

static void copy_printable(char to[NAME_SIZE_MAX + 1], const char *from)
{
    snprintf(to, NAME_SIZE_MAX + 1, "%s", from);
    for (; *to; to++)
        if (*to < ' ' || *to > '~')
            *to = '?';
}

void frame_name(Frame *frame, const char *function, const char *file)
{
    copy_printable(frame->function, function);
    copy_printable(frame->file, relative_part(file));
    if (is_listed(function, foreign_functions, COUNT_OF(foreign_functions)) ||
        is_listed(file, foreign_files, COUNT_OF(foreign_files)))
        frame->foreign = true;
}
