/* Takes a snapshot of the process's memory, and restores it after each script, at a cost that
 * follows what scripts write and not the size of the heap. child.c calls snapshot_restore(), and
 * syscalls.c tells it whether that will do.
 *
 * All memory starts write-protected. The first write to a page faults; the page is saved and made
 * writable, and is dirty from then on. Restoring copies back the dirty pages. A dirty page that
 * scripts no longer change is protected again. If it then soon faults, it stays dirty for longer
 * the next time. mappings.c undoes what is done to the address space. */
#include "worker/driver/runtime.h"

#if DRIVER_SNAPSHOTS
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

/* How a line of /proc/self/maps ends for private memory without a file or a name. */
#define ANONYMOUS "p 00000000 00:00 0 \n"

enum {
    REGIONS_MAX = 4096,
    MAPS_SIZE_MAX = 512 * 1024,
    DIRTY_PAGES_MAX = 8 * 1024, /* with more, a new child is cheaper than restoring */
    CHECK_PERIOD = 16, /* restores between checks of whether each dirty page is still written */
    /* A fault, with protecting the page and unprotecting it, costs as much as this many copies. */
    FAULT_COPIES = 128,
    CLEAN_CHECKS_MIN = 2,
    CLEAN_CHECKS_MAX = 512,
    PAGE_STATS_COUNT = 64 * 1024,
};

typedef struct {
    char *page;
    uint32_t clean_checks; /* in a row, that found it unchanged */
} DirtyPage;

typedef struct {
    uint32_t protected_at;        /* in restores, or 0 */
    uint32_t clean_checks_needed; /* before it is protected again */
} PageStats;

typedef struct {
    char *start, *end;
    int access; /* besides writing */
} Region;

typedef struct {
    Region regions[REGIONS_MAX];
    size_t region_count;
    bool has_generated_code;
    uint32_t restores;
    volatile bool was_saving;
    size_t pinned_count; /* the first dirty pages, which are never protected */
    size_t dirty_count;
    DirtyPage dirty[DIRTY_PAGES_MAX];
    PageStats stats[PAGE_STATS_COUNT]; /* pages may share one */
    _Alignas(PAGE_SIZE) char saved[DIRTY_PAGES_MAX][PAGE_SIZE];
} Snapshot;

static Snapshot *snapshot;

static char *page_of(const void *address)
{
    return (char *)address - (uintptr_t)address % PAGE_SIZE;
}

static bool protect(const char *start, size_t size, int access)
{
    return syscalls_bypass(SYS_mprotect, (long)start, (long)size, access, 0, 0, 0) == 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each hole. */
static void add_region(Region region, const Range *holes, size_t hole_count)
{
    if (region.start >= region.end)
        return;
    if (hole_count == 0) {
        if (snapshot->region_count == REGIONS_MAX)
            driver_die("cover so many mappings");
        snapshot->regions[snapshot->region_count++] = region;
        return;
    }
    Range hole = {page_of(holes->start + PAGE_SIZE - 1), page_of(holes->end)};
    if (hole.start >= hole.end || hole.end <= region.start || hole.start >= region.end) {
        add_region(region, holes + 1, hole_count - 1);
        return;
    }
    add_region((Region){region.start, hole.start, region.access}, holes + 1, hole_count - 1);
    add_region((Region){hole.end, region.end, region.access}, holes + 1, hole_count - 1);
}

static bool find_regions(const Range *holes, size_t hole_count)
{
    char maps[MAPS_SIZE_MAX];
    if (!maps_read(maps, sizeof maps))
        return false;
    for (char *line = maps; *line; line += *line == '\n') {
        Range range = maps_take_range(&line);
        Region region = {range.start, range.end};
        bool is_stack = (region.start <= maps && maps < region.end) ||
                        (region.start < driver_stack_top && driver_stack_top <= region.end);
        region.access = PROT_READ | (line[3] == 'x' ? PROT_EXEC : 0);
        bool is_anonymous = strncmp(line + 4, ANONYMOUS, strlen(ANONYMOUS)) == 0;
        snapshot->has_generated_code |= is_anonymous && line[3] == 'x';
        if (strncmp(line, " rw", 3) == 0 && line[4] == 'p' && !is_stack)
            add_region(region, holes, hole_count);
        else if (line[2] == '-' && is_anonymous)
            mappings_add_unwritable((Range){region.start, region.end},
                                    line[1] == 'r' ? region.access : PROT_NONE);
        line = strchrnul(line, '\n');
    }
    return true;
}

int snapshot_access(const void *address)
{
    for (size_t i = 0; i < snapshot->region_count; i++)
        if (range_holds((Range){snapshot->regions[i].start, snapshot->regions[i].end}, address))
            return snapshot->regions[i].access;
    return 0;
}

static void save(char *page)
{
    memcpy(snapshot->saved[snapshot->dirty_count], page, PAGE_SIZE);
    snapshot->dirty[snapshot->dirty_count++] = (DirtyPage){page};
}

bool snapshot_take(const Range *holes, size_t hole_count)
{
    /* The kernel writes to the thread's own block (rseq), and kills the process if it cannot. */
    char *thread = page_of((char *)pthread_self()); /* NOLINT(performance-no-int-to-ptr) */
    Range all_holes[hole_count + 1];
    memcpy(all_holes, holes, hole_count * sizeof *holes);

    /* Private memory, since a fault in shared memory costs several times as much. */
    snapshot = mmap(NULL, sizeof *snapshot, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (snapshot == MAP_FAILED)
        return false;
    mappings_open();
    all_holes[hole_count] = (Range){(char *)snapshot, (char *)(snapshot + 1)};
    if (!find_regions(all_holes, hole_count + 1))
        return false;
    Range pinned = {thread, thread + PAGE_SIZE};
    if (snapshot_access(pinned.end))
        pinned.end += PAGE_SIZE;
    for (char *page = pinned.start; page < pinned.end; page += PAGE_SIZE)
        save(page);
    snapshot->pinned_count = snapshot->dirty_count;

    size_t found = snapshot->region_count;
    Region regions[found];
    memcpy(regions, snapshot->regions, sizeof regions);
    snapshot->region_count = 0;
    for (size_t i = 0; i < found; i++)
        add_region(regions[i], &pinned, 1);
    return true;
}

static void protect_regions(int access)
{
    for (size_t i = 0; i < snapshot->region_count; i++) {
        Region region = snapshot->regions[i];
        protect(region.start, (size_t)(region.end - region.start), region.access | access);
    }
}

void snapshot_arm(void)
{
    protect_regions(PROT_READ);
}

void snapshot_abandon(void)
{
    protect_regions(PROT_READ | PROT_WRITE);
}

static PageStats *stats_of(const char *page)
{
    return &snapshot->stats[(uintptr_t)page / PAGE_SIZE % PAGE_STATS_COUNT];
}

bool snapshot_note_write(const void *address)
{
    char *page = page_of(address);
    if (snapshot->dirty_count == DIRTY_PAGES_MAX)
        return false;
    PageStats *stats = stats_of(page);
    bool was_protected_in_vain =
        stats->protected_at != 0 && snapshot->restores - stats->protected_at < FAULT_COPIES;
    stats->clean_checks_needed = was_protected_in_vain
                                     ? MIN(stats->clean_checks_needed * 4, CLEAN_CHECKS_MAX)
                                     : MAX(stats->clean_checks_needed / 2, CLEAN_CHECKS_MIN);
    save(page);
    snapshot->was_saving = true;
    return protect(page, PAGE_SIZE, snapshot_access(page) | PROT_WRITE);
}

bool snapshot_has_generated_code(void)
{
    return snapshot->has_generated_code;
}

bool snapshot_was_saving(void)
{
    bool was_saving = snapshot->was_saving;
    snapshot->was_saving = false;
    return was_saving;
}

static void protect_clean_pages(void)
{
    for (size_t i = snapshot->dirty_count; i-- > snapshot->pinned_count;) {
        DirtyPage *dirty = &snapshot->dirty[i];
        bool is_clean = memcmp(dirty->page, snapshot->saved[i], PAGE_SIZE) == 0;
        dirty->clean_checks = is_clean ? dirty->clean_checks + 1 : 0;
        PageStats *stats = stats_of(dirty->page);
        if (dirty->clean_checks < stats->clean_checks_needed ||
            !protect(dirty->page, PAGE_SIZE, snapshot_access(dirty->page)))
            continue;
        stats->protected_at = snapshot->restores;
        size_t last = --snapshot->dirty_count;
        *dirty = snapshot->dirty[last];
        memmove(snapshot->saved[i], snapshot->saved[last], PAGE_SIZE);
    }
}

void snapshot_restore(void)
{
    mappings_undo();
    if (++snapshot->restores % CHECK_PERIOD == 0)
        protect_clean_pages();
    for (size_t i = 0; i < snapshot->dirty_count; i++)
        memcpy(snapshot->dirty[i].page, snapshot->saved[i], PAGE_SIZE);
}
#endif
