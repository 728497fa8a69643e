/* Preloaded before ASan's library, into an interpreter whose extension module alone has ASan. */
#include <dlfcn.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

/* PHP loads its extensions with RTLD_DEEPBIND, which ASan refuses. */
void *dlopen(const char *file, int mode)
{
    void *(*next)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
    return next(file, mode & ~RTLD_DEEPBIND);
}
