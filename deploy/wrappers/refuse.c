/* Linked into each file of a sanitized variant, where ASan's malloc prevails over a preloaded one.
 * It lets Specular's runtime refuse an allocation, and does nothing where that is not loaded. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>

/* One file may be linked into another. */
#define WRAPPER __attribute__((weak, visibility("hidden")))

static bool (*refuses)(size_t size);

__attribute__((constructor)) static void find_runtime(void)
{
    refuses = (typeof(refuses))dlsym(NULL, "specular_refuses");
    dlerror();
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names. */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);

WRAPPER void *__wrap_malloc(size_t size)
{
    return refuses && refuses(size) ? NULL : __real_malloc(size);
}

WRAPPER void *__wrap_calloc(size_t count, size_t size)
{
    return refuses && refuses(count * size) ? NULL : __real_calloc(count, size);
}

WRAPPER void *__wrap_realloc(void *memory, size_t size)
{
    return refuses && refuses(size) ? NULL : __real_realloc(memory, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */
