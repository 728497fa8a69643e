/* The sanitized variant's malloc, for a binary without ASan. One with ASan has a malloc of its own,
 * which prevails.
 *
 * Each chunk has pages to itself, and ends just before one that cannot be touched. When it is freed
 * its own pages become such, and their addresses are never used again. So a read or a write past
 * its end or after its free faults at once. The few bytes that alignment leaves around it hold a
 * pattern, which is checked when it is freed and after each script.
 *
 * A chunk costs two of the kernel's mappings, which are limited and make a fork slow. So libc's
 * malloc serves the small chunks of start-up, and all beyond a limit. */
#include "worker/driver/preload/preload.h"

#if !DRIVER_FAST
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#define ARENA_SIZE ((size_t)64 << 30)

enum {
    GRAIN = 16,
    CHUNKS_MAX = 1024 * 1024,
    LIVE_MAX = 12 * 1024,
    START_LIVE_MAX = 1024,
    START_SIZE_MIN = 512,
    FRAMES_MAX = 24,
    FILLED_MAX = 4096,
    UNINITIALIZED_BYTE = 0xbe, /* as under ASan */
    PATTERN_BYTE = 0xd8,
};

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__libc_memalign(size_t alignment, size_t size);
void *__libc_calloc(size_t count, size_t size);
void __libc_free(void *memory);
/* NOLINTEND(bugprone-reserved-identifier) */

typedef struct {
    char *pages; /* its guard page is the last before the next chunk's */
    char *bytes;
    size_t size;
    bool is_free;
} Chunk;

typedef struct {
    uintptr_t allocation[FRAMES_MAX], free[FRAMES_MAX];
} Stacks;

static struct {
    char *arena, *top;
    size_t page_size;
    Chunk *chunks; /* in order of address */
    Stacks *stacks;
    size_t count, live_count;
    size_t checked_count; /* those that earlier scripts made */
    size_t allocation_max;
    bool is_off; /* beside UBSan, which looks for other bugs and would only be slowed */
    bool is_watching, records_stacks;
    pthread_mutex_t lock;
} heap = {.allocation_max = SIZE_MAX / 2, .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};

static void lock(void)
{
    pthread_mutex_lock(&heap.lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&heap.lock);
}

static void *map(void *address, size_t size, int access)
{
    return mmap(address, size, access,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0), -1, 0);
}

static void open_arena(void)
{
    heap.page_size = (size_t)getpagesize();
    heap.chunks = map(NULL, CHUNKS_MAX * sizeof *heap.chunks, PROT_READ | PROT_WRITE);
    heap.stacks = map(NULL, CHUNKS_MAX * sizeof *heap.stacks, PROT_READ | PROT_WRITE);
    heap.top = heap.arena = map(NULL, ARENA_SIZE, PROT_NONE);
    if (heap.chunks == MAP_FAILED || heap.stacks == MAP_FAILED || heap.arena == MAP_FAILED)
        _exit(EXIT_FAILURE);
}

static char *guard_of(const Chunk *chunk)
{
    char *end = chunk->bytes + chunk->size;
    return end + (-(uintptr_t)end & (heap.page_size - 1));
}

/* The chunk whose pages or guard hold the address, or NULL. */
static Chunk *find_chunk(const char *address)
{
    if (address < heap.arena || address >= heap.top)
        return NULL;
    size_t low = 0;
    for (size_t high = heap.count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(heap.chunks[middle].pages <= address ? &low : &high) = middle;
    }
    return &heap.chunks[low];
}

static Stacks *stacks_of(const Chunk *chunk)
{
    return &heap.stacks[chunk - heap.chunks];
}

static _Noreturn void report_chunk(const Chunk *chunk, const char *address)
{
    report_print("\n%p is located at offset %td of a %zu-byte region\n", (void *)address,
                 address - chunk->bytes, chunk->size);
    if (chunk->is_free && stacks_of(chunk)->free[0]) {
        report_print("freed by thread T0 here:\n");
        stack_print(report_print, stacks_of(chunk)->free, FRAMES_MAX);
    }
    if (stacks_of(chunk)->allocation[0]) {
        report_print("allocated by thread T0 here:\n");
        stack_print(report_print, stacks_of(chunk)->allocation, FRAMES_MAX);
    }
    report_end();
}

void guard_explain_fault(const char *address, bool is_write)
{
    const Chunk *chunk = find_chunk(address);
    if (!chunk)
        return;
    bool is_stale = chunk->is_free && address >= chunk->bytes && address < guard_of(chunk);
    report_print("\nERROR: heap check: %s on address %p\n",
                 is_stale ? "heap-use-after-free" : "heap-buffer-overflow", (void *)address);
    report_print("The signal is caused by a %s memory access.\n", is_write ? "WRITE" : "READ");
    stack_print_current(report_print, true);
    report_chunk(chunk, address);
}

static void check_pattern(const Chunk *chunk, const char *start, const char *end)
{
    for (const char *at = start; at < end; at++) {
        if ((uint8_t)*at == PATTERN_BYTE)
            continue;
        report_begin();
        report_print("\nERROR: heap check: heap-buffer-overflow by a WRITE at offset %td of a "
                     "%zu-byte region\nIt was noticed later. The region was allocated here:\n",
                     at - chunk->bytes, chunk->size);
        stack_print(report_print, stacks_of(chunk)->allocation, FRAMES_MAX);
        report_end();
    }
}

static void check_patterns(const Chunk *chunk)
{
    check_pattern(chunk, chunk->bytes + chunk->size, guard_of(chunk));
    check_pattern(chunk, chunk->bytes - GRAIN, chunk->bytes);
}

static bool is_worth_guarding(size_t size, size_t alignment)
{
    if (!heap.is_watching && (size < START_SIZE_MIN || heap.live_count >= START_LIVE_MAX))
        return false;
    return !heap.is_off && heap.live_count < LIVE_MAX && heap.count < CHUNKS_MAX &&
           alignment <= heap.page_size &&
           size + 3 * heap.page_size < (size_t)(heap.arena + ARENA_SIZE - heap.top);
}

/* Returns zeroed memory, or NULL if libc is to serve. */
static char *allocate_guarded(size_t size, size_t alignment)
{
    lock();
    if (!heap.arena)
        open_arena();
    size_t aligned = roundup(size, alignment), mapped = roundup(aligned + GRAIN, heap.page_size);
    char *bytes = NULL;
    if (is_worth_guarding(size, alignment) &&
        mprotect(heap.top, mapped, PROT_READ | PROT_WRITE) == 0) {
        Chunk *chunk = &heap.chunks[heap.count++];
        bytes = heap.top + mapped - aligned;
        *chunk = (Chunk){heap.top, bytes, size};
        heap.top += mapped + heap.page_size;
        heap.live_count++;
        memset(bytes - GRAIN, PATTERN_BYTE, GRAIN);
        memset(bytes + size, PATTERN_BYTE, aligned - size);
        if (heap.records_stacks)
            stack_record(stacks_of(chunk)->allocation, FRAMES_MAX);
    }
    unlock();
    return bytes;
}

static void *allocate(size_t size, size_t alignment, bool is_zeroed)
{
    if (size > heap.allocation_max || (experiment_is_on && experiment_refuses(size))) {
        errno = ENOMEM;
        return NULL;
    }
    char *bytes = allocate_guarded(size, alignment);
    if (!bytes)
        bytes = is_zeroed ? __libc_calloc(1, size) : __libc_memalign(alignment, size);
    if (bytes && !is_zeroed)
        memset(bytes, UNINITIALIZED_BYTE, MIN(size, FILLED_MAX));
    if (bytes && experiment_is_on)
        experiment_note_allocation(bytes, size);
    return bytes;
}

/* NULL for one of libc's. */
static Chunk *live_chunk(void *memory)
{
    Chunk *chunk = find_chunk(memory);
    if (!chunk || (chunk->bytes == memory && !chunk->is_free))
        return chunk;
    report_begin();
    report_print("\nERROR: heap check: %s on address %p\n",
                 chunk->bytes == memory ? "double-free" : "bad-free", memory);
    stack_print_current(report_print, false);
    report_chunk(chunk, memory);
}

static void renew_lock(void)
{
    heap.lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

void guard_watch(size_t allocation_max, bool records_stacks)
{
    heap.is_watching = true;
    heap.is_off = getenv(UNGUARDED_VARIABLE);
    heap.allocation_max = allocation_max;
    heap.records_stacks = records_stacks;
    heap.checked_count = heap.count;
}

Range guard_table(void)
{
    return (Range){(char *)heap.chunks, (char *)(heap.chunks + heap.count)};
}

void guard_check(void)
{
    lock();
    for (; heap.checked_count < heap.count; heap.checked_count++)
        if (!heap.chunks[heap.checked_count].is_free)
            check_patterns(&heap.chunks[heap.checked_count]);
    unlock();
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(lock, unlock, renew_lock);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
INTERPOSED void *malloc(size_t size)
{
    return allocate(size, GRAIN, false);
}

INTERPOSED void *calloc(size_t count, size_t size)
{
    size_t total;
    return allocate(__builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total, GRAIN, true);
}

INTERPOSED void free(void *memory)
{
    if (experiment_is_on)
        experiment_note_free(memory);
    lock();
    Chunk *chunk = live_chunk(memory);
    if (chunk) {
        check_patterns(chunk);
        if (heap.records_stacks)
            stack_record(stacks_of(chunk)->free, FRAMES_MAX);
        chunk->is_free = true;
        heap.live_count--;
        map(chunk->pages, (size_t)(guard_of(chunk) - chunk->pages), PROT_NONE);
    }
    unlock();
    if (!chunk)
        __libc_free(memory);
}

INTERPOSED size_t malloc_usable_size(void *memory)
{
    lock();
    const Chunk *chunk = live_chunk(memory);
    unlock();
    FIND_REAL(malloc_usable_size);
    return chunk ? chunk->size : real(memory);
}

/* It always moves, which is what exposes a pointer kept across it. */
INTERPOSED void *realloc(void *memory, size_t size)
{
    void *moved = memory && size == 0 ? NULL : malloc(size);
    if (moved && memory)
        memcpy(moved, memory, MIN(size, malloc_usable_size(memory)));
    if (moved || size == 0)
        free(memory);
    return moved;
}

INTERPOSED void *memalign(size_t alignment, size_t size)
{
    return allocate(size, MAX(alignment, GRAIN), false);
}

INTERPOSED void *aligned_alloc(size_t alignment, size_t size)
{
    return memalign(alignment, size);
}

INTERPOSED int posix_memalign(void **memory, size_t alignment, size_t size)
{
    *memory = memalign(alignment, size);
    return *memory ? 0 : ENOMEM;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
#endif
