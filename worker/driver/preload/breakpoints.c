/* Coverage of code without counters. Each basic block starts with a breakpoint, which is lifted
 * when it is hit. Before the next script it is planted again only if the worker has still not seen
 * the block, so a program with nothing new meets none, and one that is being minimized meets just
 * those of its own new blocks.
 *
 * The code is moved to shared memory, which is mapped twice. So it never becomes writable at its
 * own address, no snapshot covers it, and a new child inherits what the last one lifted. */
#include "worker/driver/preload/preload.h"

#if DRIVER_FAST
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    INT3 = 0xcc,
    WORD_BITS = 64,
    /* Queries, the loop and scripts that crash reach blocks that the worker never gets to see. Such
     * a block is retired after this many hits in a row, and gets another chance ever more seldom.
     */
    UNREPORTED_HITS_MAX = 4,
    FIRST_CHANCE_SCRIPTS = 1024,
    CHANCE_SCRIPTS_MAX = 32 * 1024,
    /* A script's whole list of edges costs a trap for each. A block that has been in this many such
     * lists is not rare, which is all that they are read for, and is left out from then on. */
    LISTINGS_MAX = 4,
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
    uint64_t scripts, next_chance;
    bool has_planted_retired;
    volatile bool was_busy;
    uint64_t last_trap, shortest_trap, trapped; /* nanoseconds; the last is of this script */
} Progress;

/* The arrays are indexed by edge, or list edges. */
static struct {
    Code codes[SEGMENTS_MAX];
    uint16_t code_count;
    uint32_t first_edge, edge_count;
    const uint32_t *offsets; /* from `first_edge` on */
    Block *blocks;
    _Atomic uint64_t *hit_bits;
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
    all.hit_bits = driver_map((count / WORD_BITS + 1) * sizeof *all.hit_bits);
    all.hits = driver_map(count * sizeof *all.hits);
    all.retired = driver_map(count * sizeof *all.retired);
    all.progress = driver_map(sizeof *all.progress);
    all.progress->shortest_trap = UINT32_MAX;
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

void breakpoints_add_code(const Segment *segment, uint8_t *code)
{
    size_t lead = (uintptr_t)code % (size_t)getpagesize(), size = lead + segment->size;
    uint8_t *alias = memcpy(driver_map(size), code - lead, size);
    all.codes[all.code_count] = (Code){segment, code, alias + lead};
    for (uint32_t i = 0, edge = segment->first_edge; i < segment->edge_count; i++, edge++) {
        all.blocks[edge].code = all.code_count;
        all.blocks[edge].first_byte = *first_byte_of(edge);
    }
    all.code_count++;
    /* Another thread may be running the code, so it is replaced in one step. */
    void *copy = mremap(alias, 0, size, MREMAP_MAYMOVE);
    if (copy == MAP_FAILED || mprotect(copy, size, PROT_READ | PROT_EXEC) != 0 ||
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, code - lead) == MAP_FAILED)
        driver_die("make its code writable");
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

/* A handler cannot time the way into it and out. But traps mostly follow one another closely, so
 * the shortest time between two is what one costs at best. */
static void time_trap(Progress *progress)
{
    uint64_t now = driver_nanoseconds(), since_last = now - progress->last_trap;
    progress->last_trap = now;
    progress->shortest_trap = MIN(progress->shortest_trap, since_last);
    progress->trapped += MIN(since_last, 2 * progress->shortest_trap);
}

bool breakpoints_note_trap(void *context)
{
#ifdef __x86_64__
    greg_t *next = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    uint32_t edge;
    if (!find_block((uintptr_t)*next - 1, &edge))
        return false;
    set_planted(edge, false);
    time_trap(all.progress);
    uint64_t bit = UINT64_C(1) << edge % WORD_BITS;
    if (!(atomic_fetch_or(&all.hit_bits[edge / WORD_BITS], bit) & bit))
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

static bool is_unseen(uint32_t edge)
{
    return driver_shared->requests.unseen[edge];
}

/* Not before the first script, since the worker has to know the edges to say which it has seen. */
static void plant_unseen(void)
{
    for (const Code *code = all.codes; code < all.codes + all.code_count; code++)
        for (uint32_t i = 0; i < code->segment->edge_count; i++)
            if (is_unseen(code->segment->first_edge + i))
                set_planted(code->segment->first_edge + i, true);
}

static void replant_hits(Progress *progress)
{
    while (progress->hit_count > 0) {
        uint32_t edge = all.hits[--progress->hit_count % all.edge_count];
        Block *block = &all.blocks[edge];
        all.hit_bits[edge / WORD_BITS] = 0;
        if (block->is_retired)
            continue;
        block->is_retired = !is_unseen(edge) || ++block->unreported_hits > UNREPORTED_HITS_MAX;
        if (block->is_retired)
            all.retired[progress->retired_count++] = edge;
        else
            set_planted(edge, true);
    }
}

static void replant_unseen_retired(Progress *progress)
{
    for (uint32_t i = progress->retired_count; i-- > 0;) {
        uint32_t edge = all.retired[i];
        if (!is_unseen(edge))
            continue;
        all.retired[i] = all.retired[--progress->retired_count];
        all.blocks[edge].is_retired = false;
        all.blocks[edge].unreported_hits = 0;
        set_planted(edge, true);
    }
}

static void forget_common_blocks(Progress *progress)
{
    for (uint32_t i = progress->retired_count; i-- > 0;) {
        uint32_t edge = all.retired[i];
        if (all.blocks[edge].listings == LISTINGS_MAX && !is_unseen(edge))
            all.retired[i] = all.retired[--progress->retired_count];
    }
}

void breakpoints_begin(uint32_t flags)
{
    Progress *progress = all.progress;
    set_retired_planted(false);
    progress->trapped = 0;
    if (flags & REQUEST_NO_EDGES)
        return;
    replant_hits(progress);
    if (progress->scripts == 0)
        plant_unseen();
    if (progress->scripts++ == progress->next_chance) {
        replant_unseen_retired(progress);
        progress->next_chance +=
            MIN(MAX(progress->scripts, FIRST_CHANCE_SCRIPTS), CHANCE_SCRIPTS_MAX);
    }
    if (flags & REQUEST_EDGES) {
        forget_common_blocks(progress);
        set_retired_planted(true);
    }
}

uint64_t breakpoints_nanoseconds(void)
{
    return all.progress->trapped;
}

bool breakpoints_end(void)
{
    bool lists_all = all.progress->has_planted_retired, has_new = false;
    set_retired_planted(false);
    for (uint32_t i = 0; i < all.progress->hit_count; i++) {
        Block *block = &all.blocks[all.hits[i]];
        block->unreported_hits = 0;
        block->listings += lists_all && block->listings < LISTINGS_MAX;
        has_new |= is_unseen(all.hits[i]);
    }
    return has_new;
}

size_t breakpoints_list(uint32_t *edges)
{
    size_t count = 0;
    for (uint32_t word = 0; word <= all.edge_count / WORD_BITS; word++)
        for (uint64_t bits = all.hit_bits[word]; bits; bits &= bits - 1)
            edges[count++] = word * WORD_BITS + (uint32_t)__builtin_ctzll(bits);
    return count;
}

bool breakpoints_were_busy(void)
{
    bool was_busy = all.progress->was_busy;
    all.progress->was_busy = false;
    return was_busy;
}
#endif
