/* Calls of the interpreter's that go on to libc, less a flag that would defeat the runtime. */
#include <dlfcn.h>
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
