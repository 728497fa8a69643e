/* Puts the process's memory back after each script, at a cost that follows what scripts write and
 * not the size of the heap.
 *
 * All memory starts write-protected. The first write to a page faults; the page is saved and made
 * writable, and is hot from then on. Restoring copies back the hot pages. Now and then a hot page
 * that is found unchanged is protected again; if it soon faults again, it will stay hot for longer.
 */
#include "worker/driver/runtime.h"

#if DRIVER_SNAPSHOTS
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PAGE_SIZE = 4096,
    REGIONS_MAX = 512,
    MAPS_SIZE_MAX = 128 * 1024,
    HOT_PAGES_MAX = 32 * 1024,
    COOLING_PERIOD = 16, /* restores between looks at whether each hot page was written */
    /* A fault, with protecting the page and unprotecting it, costs as much as this many copies. */
    FAULT_COPIES = 128,
    PATIENCE_MIN = 2, /* in looks that find a page unchanged */
    PATIENCE_MAX = 512,
    HABITS = 64 * 1024,
};

typedef struct {
    char *page;
    uint32_t unchanged_looks;
} HotPage;

typedef struct {
    uint32_t cooled_at; /* in restores, or 0 */
    uint32_t patience;
} PageStats;

struct Snapshot {
    Range regions[REGIONS_MAX];
    size_t region_count;
    uint32_t restores;
    size_t pinned_count; /* the first hot pages, which never cool */
    size_t hot_count;
    HotPage hot[HOT_PAGES_MAX];
    PageStats habits[HABITS]; /* pages may share one */
    _Alignas(PAGE_SIZE) char saved[HOT_PAGES_MAX][PAGE_SIZE];
};

static char *page_of(const void *address)
{
    return (char *)address - (uintptr_t)address % PAGE_SIZE;
}

static bool protect(const char *start, size_t size, int access)
{
    return trap_syscall(SYS_mprotect, (long)start, (long)size, access, 0, 0, 0) == 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each hole. */
static void add_region(Snapshot *snapshot, Range region, const Range *holes, size_t hole_count)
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
        add_region(snapshot, region, holes + 1, hole_count - 1);
        return;
    }
    add_region(snapshot, (Range){region.start, hole.start}, holes + 1, hole_count - 1);
    add_region(snapshot, (Range){hole.end, region.end}, holes + 1, hole_count - 1);
}

static bool read_maps(char *maps)
{
    int descriptor = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    size_t size = 0;
    for (ssize_t got; (got = read(descriptor, maps + size, MAPS_SIZE_MAX - 1 - size)) > 0;)
        size += (size_t)got;
    close(descriptor);
    maps[size] = '\0';
    return size > 0 && size < MAPS_SIZE_MAX - 1;
}

static bool find_regions(Snapshot *snapshot, const Range *holes, size_t hole_count)
{
    char maps[MAPS_SIZE_MAX];
    if (!read_maps(maps))
        return false;
    for (char *line = maps; *line; line += *line == '\n') {
        /* NOLINTBEGIN(performance-no-int-to-ptr) */
        Range region = {.start = (char *)strtoul(line, &line, 16)};
        region.end = (char *)strtoul(line + 1, &line, 16);
        /* NOLINTEND(performance-no-int-to-ptr) */
        bool is_stack = region.start <= maps && maps < region.end;
        if (strncmp(line, " rw-p", 5) == 0 && !is_stack)
            add_region(snapshot, region, holes, hole_count);
        line = strchrnul(line, '\n');
    }
    return true;
}

static bool covers(const Snapshot *snapshot, const char *page)
{
    for (size_t i = 0; i < snapshot->region_count; i++)
        if (snapshot->regions[i].start <= page && page < snapshot->regions[i].end)
            return true;
    return false;
}

static void save(Snapshot *snapshot, char *page)
{
    memcpy(snapshot->saved[snapshot->hot_count], page, PAGE_SIZE);
    snapshot->hot[snapshot->hot_count++] = (HotPage){page};
}

Snapshot *snapshot_take(const Range *holes, size_t hole_count)
{
    /* The kernel writes to the thread's own block (rseq), and kills the process if it cannot. */
    char *thread = page_of((char *)pthread_self()); /* NOLINT(performance-no-int-to-ptr) */
    Range all_holes[hole_count + 1];
    memcpy(all_holes, holes, hole_count * sizeof *holes);

    /* Private memory, since a fault in shared memory costs several times as much. */
    Snapshot *snapshot = mmap(NULL, sizeof *snapshot, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (snapshot == MAP_FAILED)
        return NULL;
    all_holes[hole_count] = (Range){(char *)snapshot, (char *)(snapshot + 1)};
    if (!find_regions(snapshot, all_holes, hole_count + 1))
        return NULL;
    Range pinned = {thread, thread + PAGE_SIZE};
    if (covers(snapshot, pinned.end))
        pinned.end += PAGE_SIZE;
    for (char *page = pinned.start; page < pinned.end; page += PAGE_SIZE)
        save(snapshot, page);
    snapshot->pinned_count = snapshot->hot_count;

    size_t found = snapshot->region_count;
    Range regions[found];
    memcpy(regions, snapshot->regions, sizeof regions);
    snapshot->region_count = 0;
    for (size_t i = 0; i < found; i++)
        add_region(snapshot, regions[i], &pinned, 1);
    return snapshot;
}

static void protect_regions(const Snapshot *snapshot, int access)
{
    for (size_t i = 0; i < snapshot->region_count; i++) {
        Range region = snapshot->regions[i];
        protect(region.start, (size_t)(region.end - region.start), access);
    }
}

void snapshot_arm(Snapshot *snapshot)
{
    protect_regions(snapshot, PROT_READ);
}

static PageStats *habit_of(Snapshot *snapshot, const char *page)
{
    return &snapshot->habits[(uintptr_t)page / PAGE_SIZE % HABITS];
}

static void adjust_patience(PageStats *habit, uint32_t now)
{
    bool cooled_in_vain = habit->cooled_at != 0 && now - habit->cooled_at < FAULT_COPIES;
    habit->patience = cooled_in_vain ? MIN(habit->patience * 4, PATIENCE_MAX)
                                     : MAX(habit->patience / 2, PATIENCE_MIN);
}

bool snapshot_note_write(Snapshot *snapshot, const void *address)
{
    char *page = page_of(address);
    if (!covers(snapshot, page) || snapshot->hot_count == HOT_PAGES_MAX)
        return false;
    adjust_patience(habit_of(snapshot, page), snapshot->restores);
    save(snapshot, page);
    return protect(page, PAGE_SIZE, PROT_READ | PROT_WRITE);
}

static void cool_unchanged_pages(Snapshot *snapshot)
{
    for (size_t i = snapshot->hot_count; i-- > snapshot->pinned_count;) {
        HotPage *hot = &snapshot->hot[i];
        bool is_unchanged = memcmp(hot->page, snapshot->saved[i], PAGE_SIZE) == 0;
        hot->unchanged_looks = is_unchanged ? hot->unchanged_looks + 1 : 0;
        PageStats *habit = habit_of(snapshot, hot->page);
        if (hot->unchanged_looks < habit->patience || !protect(hot->page, PAGE_SIZE, PROT_READ))
            continue;
        habit->cooled_at = snapshot->restores;
        size_t last = --snapshot->hot_count;
        *hot = snapshot->hot[last];
        memmove(snapshot->saved[i], snapshot->saved[last], PAGE_SIZE);
    }
}

void snapshot_restore(Snapshot *snapshot)
{
    if (++snapshot->restores % COOLING_PERIOD == 0)
        cool_unchanged_pages(snapshot);
    for (size_t i = 0; i < snapshot->hot_count; i++)
        memcpy(snapshot->hot[i].page, snapshot->saved[i], PAGE_SIZE);
}

void snapshot_abandon(Snapshot *snapshot)
{
    protect_regions(snapshot, PROT_READ | PROT_WRITE);
}
#endif
