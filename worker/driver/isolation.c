/* Gives a script's first small chunks a page each. When one is freed from a call stack that is
 * rare, its page is protected, so that a read after the free faults there and then. The other frees
 * cost nothing more. The same pages serve every script. */
#include "worker/driver/runtime.h"

#if DRIVER_FAST
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PAGES_MAX = 1024,
    PROTECTIONS_MAX = 16, /* in a script */
    /* A chunk starts in the first half of its page. If all started alike, they would compete for
     * the same few lines of the processor's cache. */
    SIZE_MAX_ISOLATED = 2048,
    STAGGER = 3 * 64,
};

static struct {
    Range pages;
    size_t page_size;
    size_t count;
    size_t protections;
} zone;

Range isolation_open(char **top)
{
    zone.page_size = (size_t)getpagesize();
    zone.pages = (Range){*top, *top + PAGES_MAX * zone.page_size};
    *top = zone.pages.end;
    return zone.pages;
}

void *isolation_at(size_t index)
{
    return zone.pages.start + index * zone.page_size + index * STAGGER % SIZE_MAX_ISOLATED;
}

size_t isolation_count(void)
{
    return zone.count;
}

void *isolation_take(size_t size)
{
    bool has_room = zone.pages.start && zone.count < PAGES_MAX && size <= SIZE_MAX_ISOLATED;
    return has_room ? isolation_at(zone.count++) : NULL;
}

bool isolation_holds(const void *address)
{
    return range_holds(zone.pages, address);
}

static void protect(const char *start, size_t size, int access)
{
    if (DRIVER_SNAPSHOTS)
        syscalls_bypass(SYS_mprotect, (long)start, (long)size, access, 0, 0, 0);
    else
        mprotect((void *)start, size, access);
}

bool isolation_can_protect(const void *address)
{
    return isolation_holds(address) && zone.protections < PROTECTIONS_MAX;
}

void isolation_protect(const void *address)
{
    zone.protections++;
    protect((const char *)address - (uintptr_t)address % zone.page_size, zone.page_size, PROT_NONE);
}

void isolation_lift(void)
{
    if (zone.protections == 0)
        return;
    protect(zone.pages.start, zone.count * zone.page_size, PROT_READ | PROT_WRITE);
    zone.protections = 0;
}
#endif
