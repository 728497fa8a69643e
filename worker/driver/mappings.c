/* Undoes what a script does to the address space. It may map new memory, and it may change how old
 * memory is mapped: a heap grows into what it had reserved, a collector gives pages back, and a JIT
 * opens its code for writing. */
#include "worker/driver/runtime.h"

#if DRIVER_SNAPSHOTS
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

enum {
    UNWRITABLE_MAX = 4096,
    CHANGES_MAX = 64,
    COPIES_SIZE = 64 * 1024 * 1024,
    SAVED_SIZE_MAX = 4 * 1024 * 1024, /* of the snapshot's pages, for one change */
    UNMAPPED = -1,
};

typedef struct {
    Range range;
    int access;
    const char *copy; /* if it can be read, from the first time that a script remaps it */
} Unwritable;

typedef struct {
    Range range;
    int access;           /* that it had, or UNMAPPED */
    const char *contents; /* NULL if it had none, or if the snapshot puts them back */
} Change;

typedef struct {
    Unwritable unwritable[UNWRITABLE_MAX];
    Change changes[CHANGES_MAX];
    size_t unwritable_count, change_count, copies_size;
    char copies[COPIES_SIZE];
} Mappings;

static Mappings *mappings;

void mappings_open(void)
{
    mappings = driver_map(sizeof *mappings);
}

void mappings_add_unwritable(Range range, int access)
{
    if (mappings->unwritable_count < UNWRITABLE_MAX)
        mappings->unwritable[mappings->unwritable_count++] = (Unwritable){range, access};
}

static Range pages_of(uintptr_t start, size_t size)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (Range){(char *)start, (char *)(start + size + -size % PAGE_SIZE)};
}

static bool add_change(Change change)
{
    if (mappings->change_count == CHANGES_MAX)
        return false;
    mappings->changes[mappings->change_count] = change;
    atomic_signal_fence(memory_order_seq_cst); /* A time-out may come at any point. */
    mappings->change_count++;
    return true;
}

bool mappings_note_new(uintptr_t start, size_t size)
{
    return add_change((Change){pages_of(start, size), UNMAPPED});
}

static bool keep_contents(Unwritable *memory)
{
    size_t size = range_size(memory->range);
    if (memory->access == PROT_NONE || memory->copy)
        return true;
    if (size > COPIES_SIZE - mappings->copies_size)
        return false;
    mappings->copies_size += size;
    memory->copy =
        memcpy(mappings->copies + mappings->copies_size - size, memory->range.start, size);
    return true;
}

/* These two note as much of the range's start as they can, and return where that ends, or NULL. */

static char *note_unwritable(Range range)
{
    for (size_t i = 0; i < mappings->unwritable_count; i++) {
        Unwritable *memory = &mappings->unwritable[i];
        if (!range_holds(memory->range, range.start) || !keep_contents(memory))
            continue;
        Change change = {{range.start, MIN(range.end, memory->range.end)}, memory->access};
        if (memory->copy)
            change.contents = memory->copy + (range.start - memory->range.start);
        return add_change(change) ? change.range.end : NULL;
    }
    return NULL;
}

/* A write to each page has the snapshot save it. */
static char *note_writable(Range range, int access, bool keeps_access)
{
    if (range_size(range) > SAVED_SIZE_MAX)
        return NULL;
    char *end = range.start;
    for (; end < range.end && snapshot_access(end) == access && !mappings_changed_end(end);
         end += PAGE_SIZE)
        *(volatile char *)end = *end;
    return keeps_access || add_change((Change){{range.start, end}, access | PROT_WRITE}) ? end
                                                                                         : NULL;
}

/* What the script has unmapped again still counts, since nothing else maps memory meanwhile. */
char *mappings_changed_end(const void *address)
{
    for (size_t i = 0; i < mappings->change_count; i++)
        if (range_holds(mappings->changes[i].range, address))
            return mappings->changes[i].range.end;
    return NULL;
}

bool mappings_note_change(uintptr_t start, size_t size, bool keeps_access)
{
    Range left = pages_of(start, size);
    while (left.start && left.start < left.end) {
        char *noted = mappings_changed_end(left.start);
        int access = snapshot_access(left.start);
        left.start = noted    ? noted
                     : access ? note_writable(left, access, keeps_access)
                              : note_unwritable(left);
    }
    return left.start;
}

static void undo(Change change)
{
    long start = (long)change.range.start, size = (long)range_size(change.range);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    if (change.access == UNMAPPED) {
        syscalls_bypass(SYS_munmap, start, size, 0, 0, 0, 0);
    } else if (!change.contents) {
        syscalls_bypass(SYS_mmap, start, size, change.access, flags, -1, 0);
    } else {
        syscalls_bypass(SYS_mmap, start, size, PROT_READ | PROT_WRITE, flags | MAP_POPULATE, -1, 0);
        memcpy(change.range.start, change.contents, (size_t)size);
        syscalls_bypass(SYS_mprotect, start, size, change.access, 0, 0, 0);
    }
}

void mappings_undo(void)
{
    while (mappings->change_count > 0)
        undo(mappings->changes[--mappings->change_count]);
}
#endif
