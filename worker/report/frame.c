#include "worker/report/frame.h"

#include <fnmatch.h>
#include <libiberty/demangle.h>
#include <stdio.h>

#include "common/containers.h"
#include "worker/report/text.h"

/* Newer clang puts three underscores in front. */
#define INTERCEPTOR "*__interceptor_*"

static const char *const foreign_functions[] = {
    "__asan*",
    "__ubsan*",
    "__lsan*",
    "__msan*",
    "__wrap_[mc]alloc",
    "__wrap_realloc",
    "specular_refuses",
    "__sanitizer*",
    INTERCEPTOR,
    "*InterceptorCommon",
    "wrapped_qsort*",
    "__libc_*",
    "__GI_*",
    "__pthread_*",
    "__assert_fail*",
    "_start",
    "abort",
    "raise",
    "malloc",
    "calloc",
    "realloc",
    "free",
    "operator new*",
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

char *frame_demangle(const char *symbol)
{
    char *name = cplus_demangle(symbol, DMGL_NO_OPTS);
    return name ? name : string_copy(symbol);
}

void frame_name(Frame *frame, const char *symbol, const char *key, const char *file)
{
    char *function = frame_demangle(symbol);
    copy_printable(frame->function, function);
    copy_printable(frame->key, key);
    copy_printable(frame->file, relative_part(file));
    if (is_listed(function, foreign_functions, COUNT_OF(foreign_functions)) ||
        is_listed(file, foreign_files, COUNT_OF(foreign_files)))
        frame->foreign = true;
    free(function);
}

bool frame_matches(const Frame *frame, char *const *patterns)
{
    return text_matches(frame->function, patterns) || text_matches(frame->key, patterns);
}

/* A callback of the interpreter's has a frame of libc between it and the interceptor. */
void frames_mark_interceptors(Frame *stack)
{
    for (ptrdiff_t i = 0; i < arrlen(stack); i++)
        if (fnmatch(INTERCEPTOR, stack[i].function, 0) == 0)
            for (ptrdiff_t j = i - 1; j >= 0 && !stack[j].has_source && !stack[j].foreign; j--)
                stack[j].foreign = true;
}
