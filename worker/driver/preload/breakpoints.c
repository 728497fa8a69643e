/* Coverage of code without counters. Each basic block starts with a breakpoint, which is lifted
 * when it is hit. Before the next script it is planted again only if the worker has still not seen
 * the block, so a program with nothing new meets none, and one that is being minimized meets just
 * those of its own new blocks.
 *
 * The code is moved to shared memory, which is mapped twice. So it never becomes writable at its
 * own address, no snapshot covers it, and a new child inherits what the last one lifted. */
#include "worker/driver/preload/preload.h"

#if DRIVER_FAST
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "worker/driver/scan.h"

enum {
    INT3 = 0xcc,
    /* Queries, the loop and scripts that crash reach blocks that the worker never gets to see. */
    UNREPORTED_HITS_MAX = 128,
    /* A script's whole list of edges costs a trap for each. A block that has been in this many such
     * lists is not rare, which is all that they are read for, and is left out from then on. */
    LISTINGS_MAX = 8,
};

typedef struct {
    const Segment *segment;
    uint8_t *code;
    uint8_t *alias; /* the same memory, writable */
} Code;

typedef struct {
    uint16_t code; /* its index */
    uint8_t first_byte;
    uint8_t unreported_hits;
    uint8_t listings;
    bool is_retired;
} Block;

typedef struct {
    _Atomic uint32_t hit_count;
    uint32_t retired_count;
    bool has_planted_retired;
    volatile bool was_busy;
} Progress;

/* The arrays are indexed by edge, or list edges. */
static struct {
    Code codes[SEGMENTS_MAX];
    uint16_t code_count;
    uint32_t first_edge, edge_count;
    const uint32_t *offsets; /* from `first_edge` on */
    Block *blocks;
    uint8_t *is_hit;
    uint32_t *hits;
    uint32_t *retired; /* whose breakpoints stay lifted */
    Progress *progress;
} all;

void breakpoints_open(const ModuleTable *table)
{
    size_t count = (size_t)table->edge_count + 1;
    all.first_edge = table->first_block;
    all.edge_count = table->edge_count;
    all.offsets = (const uint32_t *)(table->segments + table->segment_count);
    all.blocks = driver_map(count * sizeof *all.blocks);
    all.is_hit = driver_map(count);
    all.hits = driver_map(count * sizeof *all.hits);
    all.retired = driver_map(count * sizeof *all.retired);
    all.progress = driver_map(sizeof *all.progress);
}

static uint8_t *first_byte_of(uint32_t edge)
{
    return all.codes[all.blocks[edge].code].alias + all.offsets[edge - all.first_edge];
}

static void set_planted(uint32_t edge, bool is_planted)
{
    all.progress->was_busy = true;
    *first_byte_of(edge) = is_planted ? INT3 : all.blocks[edge].first_byte;
}

void breakpoints_plant(const Segment *segment, uint8_t *code)
{
    size_t lead = (uintptr_t)code % (size_t)getpagesize(), size = lead + segment->size;
    uint8_t *alias = memcpy(driver_map(size), code - lead, size);
    all.codes[all.code_count] = (Code){segment, code, alias + lead};
    for (uint32_t i = 0, edge = segment->first_edge; i < segment->edge_count; i++, edge++) {
        all.blocks[edge].code = all.code_count;
        all.blocks[edge].first_byte = *first_byte_of(edge);
        set_planted(edge, true);
    }
    all.code_count++;
    /* Another thread may be running the code, so it is replaced in one step. */
    void *copy = mremap(alias, 0, size, MREMAP_MAYMOVE);
    if (copy == MAP_FAILED || mprotect(copy, size, PROT_READ | PROT_EXEC) != 0 ||
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, code - lead) == MAP_FAILED)
        driver_die("plant breakpoints");
}

static bool find_block(uintptr_t address, uint32_t *edge)
{
    for (const Code *code = all.codes; code < all.codes + all.code_count; code++) {
        uintptr_t offset = address - (uintptr_t)code->code;
        if (offset >= code->segment->size)
            continue;
        *edge = code->segment->first_edge;
        for (uint32_t end = *edge + code->segment->edge_count; end - *edge > 1;) {
            uint32_t middle = *edge + (end - *edge) / 2;
            *(all.offsets[middle - all.first_edge] <= offset ? edge : &end) = middle;
        }
        return all.offsets[*edge - all.first_edge] == offset;
    }
    return false;
}

bool breakpoints_note_trap(void *context)
{
#ifdef __x86_64__
    greg_t *next = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    uint32_t edge;
    if (!find_block((uintptr_t)*next - 1, &edge))
        return false;
    set_planted(edge, false);
    if (!__atomic_exchange_n(&all.is_hit[edge], 1, __ATOMIC_RELAXED))
        all.hits[all.progress->hit_count++ % all.edge_count] = edge;
    --*next;
    return true;
#else
    return find_block((uintptr_t)context, &(uint32_t){0}); /* No build has blocks here. */
#endif
}

static void set_retired_planted(bool are_planted)
{
    if (all.progress->has_planted_retired == are_planted)
        return;
    for (uint32_t i = 0; i < all.progress->retired_count; i++)
        set_planted(all.retired[i], are_planted);
    all.progress->has_planted_retired = are_planted;
}

static void forget_common_blocks(void)
{
    for (uint32_t i = all.progress->retired_count; i-- > 0;) {
        uint32_t edge = all.retired[i];
        if (all.blocks[edge].listings == LISTINGS_MAX && !driver_shared->requests.unseen[edge])
            all.retired[i] = all.retired[--all.progress->retired_count];
    }
}

void breakpoints_begin(bool wants_all)
{
    Progress *progress = all.progress;
    set_retired_planted(false);
    while (progress->hit_count > 0) {
        uint32_t edge = all.hits[--progress->hit_count % all.edge_count];
        Block *block = &all.blocks[edge];
        all.is_hit[edge] = 0;
        if (block->is_retired)
            continue;
        block->is_retired = !driver_shared->requests.unseen[edge] ||
                            ++block->unreported_hits == UNREPORTED_HITS_MAX;
        if (block->is_retired)
            all.retired[progress->retired_count++] = edge;
        else
            set_planted(edge, true);
    }
    if (wants_all)
        forget_common_blocks();
    set_retired_planted(wants_all);
}

bool breakpoints_end(void)
{
    bool lists_all = all.progress->has_planted_retired, has_new = false;
    set_retired_planted(false);
    for (uint32_t i = 0; i < all.progress->hit_count; i++) {
        Block *block = &all.blocks[all.hits[i]];
        block->unreported_hits = 0;
        block->listings += lists_all && block->listings < LISTINGS_MAX;
        has_new |= driver_shared->requests.unseen[all.hits[i]];
    }
    return has_new;
}

size_t breakpoints_list(uint32_t *edges)
{
    return all.progress->hit_count > 0 ? scan_edges(all.is_hit, all.edge_count, edges) : 0;
}

bool breakpoints_were_busy(void)
{
    bool was_busy = all.progress->was_busy;
    all.progress->was_busy = false;
    return was_busy;
}
#endif
