/* The memory that a script maps: a file, say, or a coroutine's stack. Whatever it then does to that
 * memory is undone by unmapping it, which saves a new process. */
#include "worker/driver/runtime.h"

#if DRIVER_SNAPSHOTS
#include <sys/mman.h>
#include <sys/syscall.h>

enum { MAPPINGS_MAX = 64, PAGE_SIZE = 4096 };

typedef struct {
    uintptr_t start;
    size_t size;
} Mapping;

static struct {
    size_t count;
    Mapping all[MAPPINGS_MAX];
} * mappings;

void mappings_open(void)
{
    mappings = driver_map(sizeof *mappings);
}

/* What the script has unmapped again still counts, since nothing else maps memory meanwhile. */
static bool is_scripts_own(uintptr_t start, size_t size)
{
    for (const Mapping *own = mappings->all; own < mappings->all + mappings->count; own++)
        if (size <= own->size && start - own->start <= own->size - size)
            return true;
    return false;
}

bool mappings_can_undo(long number, const long *arguments)
{
    bool is_own = is_scripts_own((uintptr_t)arguments[0], (size_t)arguments[1]);
    bool has_room = mappings->count < MAPPINGS_MAX;
    if (number == SYS_mmap)
        return has_room && (is_own || !(arguments[3] & MAP_FIXED));
    if (number == SYS_mremap)
        return has_room && is_own && !(arguments[3] & MREMAP_FIXED);
    return is_own;
}

void mappings_note(long number, const long *arguments, long result)
{
    if ((number != SYS_mmap && number != SYS_mremap) || result < 0)
        return;
    size_t size = (size_t)arguments[number == SYS_mmap ? 1 : 2];
    mappings->all[mappings->count] = (Mapping){(uintptr_t)result, size + -size % PAGE_SIZE};
    mappings->count++;
}

void mappings_undo(void)
{
    while (mappings->count > 0) {
        Mapping last = mappings->all[--mappings->count];
        trap_syscall(SYS_munmap, (long)last.start, (long)last.size, 0, 0, 0, 0);
    }
}
#endif
