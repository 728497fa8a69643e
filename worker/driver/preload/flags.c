/* Calls of the interpreter's that go on to libc, less a flag that would defeat the runtime, or only
 * once. */
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "worker/driver/preload/preload.h"

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

/* With RTLD_DEEPBIND, a module would pass our chunks to libc's free(). The loader goes by the
 * caller's address, so this must stay a tail call. */
INTERPOSED void *dlopen(const char *file, int mode)
{
    FIND_REAL(dlopen);
    return real(file, mode & ~RTLD_DEEPBIND);
}

/* An engine that forks only to start other programs may keep its heap from its children. */
INTERPOSED int madvise(void *start, size_t size, int advice)
{
    return advice == MADV_DONTFORK ? 0 : (int)syscall(SYS_madvise, start, size, advice);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* For the main thread, libc reads /proc/self/maps, and some parsers ask once for each script. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
INTERPOSED int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes)
{
    FIND_REAL(pthread_getattr_np);
    static pthread_t main_thread;
    static void *bottom;
    static size_t size;
    if (size > 0 && pthread_equal(thread, main_thread)) {
        pthread_attr_init(attributes);
        pthread_attr_setguardsize(attributes, 0);
        return pthread_attr_setstack(attributes, bottom, size);
    }
    int failure = real(thread, attributes);
    if (!failure && size == 0 && pthread_equal(thread, pthread_self()) && gettid() == getpid()) {
        main_thread = thread;
        pthread_attr_getstack(attributes, &bottom, &size);
    }
    return failure;
}
