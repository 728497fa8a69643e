/* MicroPython keeps its objects in one block, inside which neither ASan nor the fast binary's
 * checks can see. This stands in for its collector, with one malloc for each object. It keeps the
 * same rules: the heap has the same size, only a pointer to an object's start keeps it alive, and
 * an object that shrinks does not move.
 *
 * The linker sends the interpreter's calls here (--wrap). The stock collector keeps its lock and
 * its settings, and reports on an empty heap. In the stress variant the calls go on to it. */
#pragma once

#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>

#include <py/gc.h>
#include <py/runtime.h>

/* Headers are poisoned, so that they serve as red zones. */
#define UNCHECKED __attribute__((no_sanitize("address")))

enum {
    HEAP_SIZE = 2 * 1024 * 1024,
    STRESSED_HEAP_SIZE = 512 * 1024, /* each collection sweeps it */
    UNUSED_HEAP_SIZE = 8 * 1024,
    CODE_SIZE = 1024 * 1024,
    CODE_ALIGNMENT = 16,
    GIVEN_UP_BYTE = 0xd0, /* not the runtime's poison, which in a live block counts as damage */
};

typedef struct Block {
    LIST_ENTRY(Block) link;
    struct Block *next_to_scan;
    uint32_t size;
    bool has_finaliser;
    bool is_marked;
    void *words[];
} Block;

static struct {
    LIST_HEAD(, Block) blocks;
    size_t count;
    size_t used; /* as the stock collector would count it */
    size_t limit;
    Block **sorted; /* all blocks by address, during a collection */
    char *code;
    size_t code_used;
    bool is_stock;
} heap;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
typeof(gc_alloc) __real_gc_alloc;
typeof(gc_realloc) __real_gc_realloc;
typeof(gc_free) __real_gc_free;
typeof(gc_nbytes) __real_gc_nbytes;
typeof(gc_collect_start) __real_gc_collect_start;
typeof(gc_collect_root) __real_gc_collect_root;
typeof(gc_collect_end) __real_gc_collect_end;
/* NOLINTEND(bugprone-reserved-identifier) */

static void heap_open(void)
{
    heap.is_stock = getenv("STOCK_COLLECTOR");
    size_t size = heap.is_stock ? STRESSED_HEAP_SIZE : UNUSED_HEAP_SIZE;
    char *stock_heap = calloc(1, size);
    gc_init(stock_heap, stock_heap + size);
    heap.limit = HEAP_SIZE;
    heap.code = mmap(NULL, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* What is alive now no longer counts against the heap's size. */
static void heap_exempt_living(void)
{
    gc_collect();
    heap.limit = heap.used + HEAP_SIZE;
}

static void heap_lock(void)
{
    mp_thread_recursive_mutex_lock(&MP_STATE_MEM(gc_mutex), 1);
}

static void heap_unlock(void)
{
    mp_thread_recursive_mutex_unlock(&MP_STATE_MEM(gc_mutex));
}

static size_t in_whole_blocks(size_t size)
{
    return (size + MICROPY_BYTES_PER_GC_BLOCK - 1) & -MICROPY_BYTES_PER_GC_BLOCK;
}

static bool make_room(size_t size)
{
    if (size > HEAP_SIZE)
        return false;
    bool is_due = heap.used + size > heap.limit ||
                  MP_STATE_MEM(gc_alloc_amount) >= MP_STATE_MEM(gc_alloc_threshold);
    if (is_due && MP_STATE_MEM(gc_auto_collect_enabled))
        gc_collect();
    return heap.used + size <= heap.limit;
}

static Block *block_of(const void *memory)
{
    return (Block *)memory - 1;
}

UNCHECKED static void release(Block *block)
{
    /* First free(), which says what is wrong if this is no block. */
    Block header = *block;
    free(block);
    LIST_REMOVE(&header, link);
    heap.count--;
    heap.used -= in_whole_blocks(header.size);
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
UNCHECKED void *__wrap_gc_alloc(size_t size, unsigned flags)
{
    if (heap.is_stock)
        return __real_gc_alloc(size, flags);
    if (size == 0 || gc_is_locked() || !make_room(size))
        return NULL;
    Block *block = calloc(1, sizeof *block + size);
    if (!block && MP_STATE_MEM(gc_auto_collect_enabled)) {
        gc_collect();
        block = calloc(1, sizeof *block + size);
    }
    if (!block)
        return NULL;
    block->size = (uint32_t)size;
    block->has_finaliser = flags & GC_ALLOC_FLAG_HAS_FINALISER;
    ASAN_POISON_MEMORY_REGION(block, sizeof *block);
    heap_lock();
    LIST_INSERT_HEAD(&heap.blocks, block, link);
    heap.count++;
    heap.used += in_whole_blocks(size);
    MP_STATE_MEM(gc_alloc_amount) += in_whole_blocks(size) / MICROPY_BYTES_PER_GC_BLOCK;
    heap_unlock();
    return block->words;
}

void __wrap_gc_free(void *memory)
{
    if (heap.is_stock)
        __real_gc_free(memory);
    if (heap.is_stock || !memory || gc_is_locked())
        return;
    heap_lock();
    release(block_of(memory));
    heap_unlock();
}

UNCHECKED size_t __wrap_gc_nbytes(const void *memory)
{
    if (heap.is_stock)
        return __real_gc_nbytes(memory);
    return memory ? block_of(memory)->size : 0;
}

UNCHECKED static void shrink(Block *block, size_t size)
{
    char *end = (char *)block->words + size;
    memset(end, GIVEN_UP_BYTE, block->size - size);
    ASAN_POISON_MEMORY_REGION(end, block->size - size);
    heap.used -= in_whole_blocks(block->size) - in_whole_blocks(size);
    block->size = (uint32_t)size;
}

UNCHECKED void *__wrap_gc_realloc(void *memory, size_t size, bool may_move)
{
    if (heap.is_stock)
        return __real_gc_realloc(memory, size, may_move);
    if (!memory)
        return __wrap_gc_alloc(size, 0);
    if (size == 0)
        __wrap_gc_free(memory);
    if (size == 0 || gc_is_locked())
        return NULL;
    Block *block = block_of(memory);
    if (size <= block->size) {
        shrink(block, size);
        return memory;
    }
    void *moved = may_move ? __wrap_gc_alloc(size, block->has_finaliser) : NULL;
    if (moved) {
        memcpy(moved, memory, block->size);
        __wrap_gc_free(memory);
    }
    return moved;
}

static int compare_addresses(const void *left, const void *right)
{
    uintptr_t first = *(const uintptr_t *)left;
    uintptr_t second = *(const uintptr_t *)right;
    return (first > second) - (first < second);
}

UNCHECKED static void mark(void *const *words, size_t count, Block **to_scan)
{
    for (size_t i = 0; i < count; i++) {
        uintptr_t address = (uintptr_t)words[i] - sizeof(Block);
        if (address < (uintptr_t)heap.sorted[0] || address > (uintptr_t)heap.sorted[heap.count - 1])
            continue;
        Block **found = bsearch(&address, heap.sorted, heap.count, sizeof found, compare_addresses);
        if (!found || (*found)->is_marked)
            continue;
        (*found)->is_marked = true;
        (*found)->next_to_scan = *to_scan;
        *to_scan = *found;
    }
}

UNCHECKED void __wrap_gc_collect_root(void **words, size_t count)
{
    if (heap.is_stock) {
        __real_gc_collect_root(words, count);
        return;
    }
    Block *to_scan = NULL;
    mark(words, count, &to_scan);
    while (to_scan) {
        Block *block = to_scan;
        to_scan = block->next_to_scan;
        mark(block->words, block->size / sizeof *words, &to_scan);
    }
}

UNCHECKED void __wrap_gc_collect_start(void)
{
    if (heap.is_stock) {
        __real_gc_collect_start();
        return;
    }
    heap_lock();
    gc_lock();
    MP_STATE_MEM(gc_alloc_amount) = 0;
    heap.sorted = calloc(heap.count, sizeof(Block *));
    if (!heap.sorted)
        _exit(EXIT_FAILURE);
    size_t count = 0;
    for (Block *block = LIST_FIRST(&heap.blocks); block; block = LIST_NEXT(block, link))
        heap.sorted[count++] = block;
    qsort(heap.sorted, count, sizeof(Block *), compare_addresses);
    void **roots = (void **)&mp_state_ctx.thread.dict_locals;
    __wrap_gc_collect_root(roots, (size_t)((void **)&mp_state_ctx.vm.qstr_last_chunk - roots));
}

static void finalise(mp_obj_base_t *object)
{
    mp_obj_t method[2] = {MP_OBJ_NULL};
    if (object->type)
        mp_load_method_maybe(object, MP_QSTR___del__, method);
    if (method[0] == MP_OBJ_NULL)
        return;
    mp_sched_lock();
    mp_call_function_1_protected(method[0], method[1]);
    mp_sched_unlock();
}

UNCHECKED void __wrap_gc_collect_end(void)
{
    if (heap.is_stock) {
        __real_gc_collect_end();
        return;
    }
    size_t count = heap.count;
    for (size_t i = 0; i < count; i++)
        if (!heap.sorted[i]->is_marked && heap.sorted[i]->has_finaliser)
            finalise((mp_obj_base_t *)heap.sorted[i]->words);
    for (size_t i = 0; i < count; i++) {
        if (heap.sorted[i]->is_marked)
            heap.sorted[i]->is_marked = false;
        else
            release(heap.sorted[i]);
    }
    MP_STATE_MEM(gc_collected) = count - heap.count;
    free(heap.sorted);
    gc_unlock();
    heap_unlock();
}

void __real_mp_unix_alloc_exec(size_t wanted, void **code, size_t *size);
void __real_mp_unix_free_exec(void *code, size_t size);

/* The port maps memory for each native function, which costs more than a script does. */
void __wrap_mp_unix_alloc_exec(size_t wanted, void **code, size_t *size)
{
    *size = (wanted + CODE_ALIGNMENT - 1) & -(size_t)CODE_ALIGNMENT;
    if (heap.code == MAP_FAILED || *size > CODE_SIZE - heap.code_used) {
        __real_mp_unix_alloc_exec(wanted, code, size);
        return;
    }
    *code = heap.code + heap.code_used;
    heap.code_used += *size;
}

void __wrap_mp_unix_free_exec(void *code, size_t size)
{
    if ((uintptr_t)code - (uintptr_t)heap.code >= CODE_SIZE)
        __real_mp_unix_free_exec(code, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */
