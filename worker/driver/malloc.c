/* The fast binary's malloc. All of its state is ordinary memory, so restoring the snapshot frees
 * whatever a script allocated.
 *
 * It also notices some of what ASan would, in every script and at almost no cost. The start of a
 * freed chunk is poisoned and not soon used again, so a stale pointer read from it faults; each
 * chunk ends in a guard; and after the script both are checked for writes, and live chunks for
 * copies of either. isolation.c makes some reads after a free fault. */
#include "worker/driver/runtime.h"

#if DRIVER_FAST
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>
#include <unistd.h>

/* An address, so that an object's hash is the same in every run. */
#define ARENA_ADDRESS ((void *)0x200000000000)
#define ARENA_SIZE ((size_t)2 << 30)
/* As a pointer it is aligned and unmapped, so a tagged value that holds it is followed. */
#define FIRST_POISON 0xd8d8d8d8d8d8d8d8

enum {
    GRAIN = 16,
    GUARD_SIZE = sizeof(uint64_t),
    EXACT_CLASS_MAX = 1024, /* larger capacities come in four steps to each power of two */
    CLASS_COUNT = 192,
    POISONED_MAX = 512,
    POISON_COUNT = 1 << 13,
    UNINITIALIZED_BYTE = 0xbe, /* as under ASan */
    QUARANTINE_SIZE = 1024 * 1024,
    CROWDED_DIVISOR = 8,
};

typedef enum {
    CHUNK_LIVE = 0x11fe11fe,
    CHUNK_FREE = 0x0dead0ad,
    CHUNK_GAP = 0x0ca90ca9
} ChunkState;

typedef struct {
    uint32_t next_free; /* as an offset into the arena */
    uint32_t capacity;
    uint32_t size;
    uint32_t state;
    char bytes[];
} Chunk;

typedef enum {
    DAMAGE_OVERFLOW = 1,
    DAMAGE_STALE_WRITE,
    DAMAGE_BAD_READ,
    DAMAGE_BAD_FREE,
    DAMAGE_HEADER
} Damage;

static struct {
    char *arena, *top, *end;
    char *watched;         /* where the script's chunks begin, or NULL during start-up */
    size_t first_isolated; /* of the script's chunks */
    char *scripts;         /* where the chunks of all scripts begin */
    char *crowded;         /* from here on */
    char *renewed;         /* from here on, guards are of `poison` and not of the first */
    uint64_t poison;
    size_t allocation_max;
    uint64_t damage;
    uint32_t free_chunks[CLASS_COUNT];
    atomic_flag lock;
    bool checks_frees;
    bool is_changing; /* a chunk is half made, and a time-out may leave it so */
} heap = {.poison = FIRST_POISON};

static void lock(void)
{
    while (!__libc_single_threaded && atomic_flag_test_and_set(&heap.lock))
        continue;
}

static void unlock(void)
{
    atomic_flag_clear_explicit(&heap.lock, memory_order_release);
}

/* It holds the lock meanwhile, so that heap_damage() sees no other thread's work half done. */
static void set_changing(bool is_changing)
{
    if (is_changing)
        lock();
    atomic_signal_fence(memory_order_seq_cst);
    heap.is_changing = is_changing;
    atomic_signal_fence(memory_order_seq_cst);
    if (!is_changing)
        unlock();
}

/* Or a child could inherit the lock from a thread that it does not have. */
__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(lock, unlock, unlock);
}

/* Or a caller would spill poison to its stack, and later copy it along with a struct's padding. */
static inline __attribute__((always_inline)) void wipe_registers(void)
{
#ifdef __x86_64__
    __asm__ volatile(".irp r, eax, ecx, edx, esi, edi, r8d, r9d, r10d, r11d\n"
                     "    xor %%\\r, %%\\r\n"
                     ".endr\n"
                     ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
                     "    pxor %%xmm\\n, %%xmm\\n\n"
                     ".endr" ::
                         : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "xmm0",
                           "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "cc", "memory");
#endif
}

static void note_damage(Damage damage, uint64_t detail)
{
    if (!heap.damage)
        heap.damage = detail << 8 | damage;
}

/* Rounds a capacity up to that of its class. */
static size_t class_of(size_t *capacity)
{
    if (*capacity <= EXACT_CLASS_MAX) {
        *capacity = (*capacity + GRAIN - 1) & ~(size_t)(GRAIN - 1);
        return *capacity / GRAIN;
    }
    size_t shift = 61 - (size_t)__builtin_clzl(*capacity - 1);
    size_t steps = ((*capacity - 1) >> shift) + 1;
    *capacity = steps << shift;
    return EXACT_CLASS_MAX / GRAIN + (shift - 8) * 4 + (steps - 4);
}

static bool reuses_memory(void)
{
    return !heap.watched || heap.top - heap.watched > QUARANTINE_SIZE;
}

static size_t poisoned_size(const Chunk *chunk)
{
    return chunk->capacity < POISONED_MAX ? chunk->capacity : POISONED_MAX;
}

static size_t initialized_size(size_t size)
{
    return size < POISONED_MAX ? size : POISONED_MAX;
}

static void open_arena(void)
{
    heap.arena = mmap(ARENA_ADDRESS, ARENA_SIZE, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (heap.arena == MAP_FAILED)
        _exit(EXIT_FAILURE);
    heap.top = heap.arena + GRAIN; /* offset 0 ends a free list */
    heap.end = heap.arena + ARENA_SIZE;
    heap.allocation_max = ARENA_SIZE / 2;
}

static Chunk *carve(size_t capacity, size_t alignment)
{
    size_t gap = -(uintptr_t)(heap.top + sizeof(Chunk)) & (alignment - 1);
    if (gap + sizeof(Chunk) + capacity > (size_t)(heap.end - heap.top))
        return NULL;
    if (gap > 0)
        *(Chunk *)heap.top =
            (Chunk){.capacity = (uint32_t)(gap - sizeof(Chunk)), .state = CHUNK_GAP};
    Chunk *chunk = (Chunk *)(heap.top + gap);
    chunk->capacity = (uint32_t)capacity;
    heap.top = chunk->bytes + capacity;
    return chunk;
}

static uint64_t guard_of(const Chunk *chunk)
{
    return chunk->bytes < heap.renewed ? FIRST_POISON : heap.poison;
}

static void set_size(Chunk *chunk, size_t size)
{
    chunk->size = (uint32_t)size;
    memcpy(chunk->bytes + size, &(uint64_t){guard_of(chunk)}, GUARD_SIZE);
}

static Chunk *find_chunk(size_t size, size_t alignment)
{
    size_t capacity = size + GUARD_SIZE;
    uint32_t *free_chunks = &heap.free_chunks[class_of(&capacity)];
    Chunk *isolated = alignment == GRAIN ? isolation_take(sizeof(Chunk) + capacity) : NULL;
    if (isolated) {
        isolated->capacity = (uint32_t)capacity;
        return isolated;
    }
    if (!*free_chunks || alignment > GRAIN || !reuses_memory())
        return carve(capacity, alignment);
    Chunk *chunk = (Chunk *)(heap.arena + *free_chunks);
    *free_chunks = chunk->next_free;
    return chunk;
}

static void *allocate(size_t size, size_t alignment)
{
    bool is_refused = experiment_is_on && experiment_refuses(size);
    set_changing(true);
    if (!heap.arena)
        open_arena();
    Chunk *chunk = size <= heap.allocation_max && !is_refused ? find_chunk(size, alignment) : NULL;
    if (chunk) {
        chunk->state = CHUNK_LIVE;
        memset(chunk->bytes, UNINITIALIZED_BYTE, initialized_size(size));
        set_size(chunk, size);
    } else {
        errno = ENOMEM;
    }
    set_changing(false);
    if (chunk && experiment_is_on)
        experiment_note_allocation(chunk->bytes, size);
    wipe_registers();
    return chunk ? chunk->bytes : NULL;
}

static void check_guard(const Chunk *chunk)
{
    uint64_t guard;
    memcpy(&guard, chunk->bytes + chunk->size, sizeof guard);
    if (guard != guard_of(chunk))
        note_damage(DAMAGE_OVERFLOW, 0);
}

/* Or a later, larger use of the chunk would have it among its uninitialized bytes. */
static void remove_guard(Chunk *chunk)
{
    check_guard(chunk);
    memset(chunk->bytes + chunk->size, UNINITIALIZED_BYTE, GUARD_SIZE);
}

/* Each differs from the next, or moving freed elements about would change nothing. */
static uint64_t poison_at(size_t index)
{
    return heap.poison ^ index << 24;
}

/* At any offset, since text is copied by the byte. */
static void check_copies(const Chunk *chunk)
{
    uint32_t poison = (uint32_t)heap.poison;
    const char *end = chunk->bytes + initialized_size(chunk->size);
    for (const char *at = chunk->bytes; (at = memchr(at, (uint8_t)poison, (size_t)(end - at)));
         at++)
        if (at + sizeof poison <= end && memcmp(at, &poison, sizeof poison) == 0)
            note_damage(DAMAGE_BAD_READ, 0);
}

static void check_poison(const Chunk *chunk)
{
    const uint64_t *words = (const uint64_t *)chunk->bytes;
    uint64_t changed = 0;
    for (size_t i = 0; i < poisoned_size(chunk) / sizeof *words; i++)
        changed |= words[i] ^ poison_at(i);
    if (changed)
        note_damage(DAMAGE_STALE_WRITE, 0);
}

static Chunk *live_chunk(void *memory, const void *caller)
{
    char *bytes = memory;
    Chunk *chunk = (Chunk *)memory - 1;
    if (bytes > heap.arena + GRAIN && bytes < heap.top && chunk->state == CHUNK_LIVE)
        return chunk;
    note_damage(DAMAGE_BAD_FREE, (uintptr_t)caller);
    return NULL;
}

static void release(Chunk *chunk)
{
    bool is_isolated = isolation_holds(chunk);
    bool is_protected = free_sites_note_free(isolation_can_protect(chunk));
    const char *watched = is_isolated ? isolation_at(heap.first_isolated) : heap.watched;
    if (experiment_is_on)
        experiment_note_free(chunk->bytes);
    if (heap.checks_frees && (char *)chunk >= watched)
        check_copies(chunk);
    set_changing(true);
    remove_guard(chunk);
    chunk->state = CHUNK_FREE;
    uint64_t *words = (uint64_t *)chunk->bytes;
    for (size_t i = 0, count = poisoned_size(chunk) / sizeof *words; i < count; i++)
        words[i] = poison_at(i);
    size_t capacity = chunk->capacity;
    uint32_t *free_chunks = &heap.free_chunks[class_of(&capacity) % CLASS_COUNT];
    if (!is_isolated) {
        chunk->next_free = *free_chunks;
        *free_chunks = (uint32_t)((char *)chunk - heap.arena);
    } else if (is_protected && !experiment_is_on) {
        isolation_protect(chunk);
    }
    set_changing(false);
    wipe_registers();
}

void heap_check_frees(void)
{
    heap.checks_frees = true;
}

void heap_watch_next(void)
{
    heap.checks_frees = false;
    heap.watched = heap.top;
    heap.first_isolated = isolation_count();
    memset(heap.free_chunks, 0, sizeof heap.free_chunks);
}

void heap_renew_poison(uint32_t restores)
{
    uint32_t number = restores % POISON_COUNT;
    /* No poison of the last round may be left when it is used again. */
    if (number == 0)
        madvise(heap.scripts, (size_t)(heap.end - heap.scripts), MADV_DONTNEED);
    /* The outer bytes of each half stay. The inner ones are never those of text, nor both those of
     * the first poison, which start-up has left about. */
    uint32_t half = 0xd88080d8 | (number & 0x7f) << 8 | (number >> 7) << 16;
    heap.poison = (uint64_t)half << 32 | half;
    heap.renewed = heap.scripts;
}

Range heap_watch(size_t allocation_max, size_t memory_max)
{
    size_t page_size = (size_t)getpagesize();
    if (!heap.arena)
        open_arena();
    /* Scripts get pages of their own, which need no restoring. */
    heap.top += -(uintptr_t)heap.top & (page_size - 1);
    heap.scripts = isolation_open(&heap.top).start;
    heap_watch_next();
    if (memory_max < (size_t)(heap.end - heap.top))
        heap.end = heap.top + memory_max;
    heap.crowded = heap.top + (heap.end - heap.top) / CROWDED_DIVISOR;
    heap.allocation_max = allocation_max;
    heap.damage = 0;
    return (Range){heap.scripts, heap.arena + ARENA_SIZE};
}

bool heap_has_room(void)
{
    return heap.top < heap.crowded;
}

static void check_chunk(const Chunk *chunk, const char *end)
{
    bool fits = chunk->capacity <= end - chunk->bytes && chunk->size <= chunk->capacity;
    if (fits && chunk->state == CHUNK_LIVE) {
        check_guard(chunk);
        check_copies(chunk);
    } else if (fits && chunk->state == CHUNK_FREE) {
        check_poison(chunk);
    } else if (!fits || chunk->state != CHUNK_GAP) {
        note_damage(DAMAGE_HEADER, 0);
    }
}

uint64_t heap_damage(void)
{
    isolation_lift();
    /* After a time-out, this very thread may hold the lock. */
    if (atomic_flag_test_and_set(&heap.lock))
        return heap.damage;
    for (size_t i = heap.first_isolated; i < isolation_count() && !heap.damage && !heap.is_changing;
         i++)
        check_chunk(isolation_at(i), isolation_at(i + 1));
    for (char *at = heap.watched; at < heap.top && !heap.damage && !heap.is_changing;) {
        check_chunk((const Chunk *)at, heap.top);
        at += sizeof(Chunk) + ((const Chunk *)at)->capacity;
    }
    unlock();
    return heap.damage;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
INTERPOSED void *malloc(size_t size)
{
    return allocate(size, GRAIN);
}

INTERPOSED void free(void *memory)
{
    Chunk *chunk = memory ? live_chunk(memory, __builtin_return_address(0)) : NULL;
    if (chunk)
        release(chunk);
}

INTERPOSED void *calloc(size_t count, size_t size)
{
    size_t total;
    void *memory = allocate(__builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total, GRAIN);
    return memory ? memset(memory, 0, total) : NULL;
}

INTERPOSED void *realloc(void *memory, size_t size)
{
    Chunk *chunk = memory ? live_chunk(memory, __builtin_return_address(0)) : NULL;
    if (chunk && size == 0) {
        release(chunk);
        return NULL;
    }
    /* Otherwise it always moves, which is what exposes a pointer kept across it. */
    if (chunk && reuses_memory() && size <= chunk->capacity - GUARD_SIZE) {
        set_changing(true);
        remove_guard(chunk);
        if (chunk->size < initialized_size(size))
            memset(chunk->bytes + chunk->size, UNINITIALIZED_BYTE,
                   initialized_size(size) - chunk->size);
        set_size(chunk, size);
        set_changing(false);
        return memory;
    }
    void *moved = allocate(size, GRAIN);
    if (moved && chunk) {
        memcpy(moved, memory, size < chunk->size ? size : chunk->size);
        release(chunk);
    }
    return moved;
}

INTERPOSED void *memalign(size_t alignment, size_t size)
{
    return allocate(size, alignment < GRAIN ? GRAIN : alignment);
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

INTERPOSED size_t malloc_usable_size(void *memory)
{
    return memory ? ((Chunk *)memory - 1)->size : 0;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
#endif
