/* Follows the chunks that a script allocates while it is run several times. Memory has leaked if
 * each round leaves some behind that outlives the next. That may still be a table that grows, so
 * after a shutdown, as LeakSanitizer does, all memory is searched for pointers to those chunks.
 * LeakSanitizer itself would need ptrace, which the sandbox forbids. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "worker/driver/runtime.h"

/* An interpreter may keep a tag in the upper bits of a pointer. */
#define ADDRESS_MASK (((uintptr_t)1 << 47) - 1)
/* Only a sanitizer's shadow is larger. */
#define MAPPING_SIZE_MAX ((size_t)64 << 30)

enum {
    SLOT_BITS = 18,
    TRACKED_MAX = 1 << (SLOT_BITS - 1),
    FRAMES_MAX = 24,
    REPORTED_ROUND = LEAK_ROUNDS - 2,
    MAPS_SIZE_MAX = 4 * 1024 * 1024,
    PAGES_A_QUERY = 4096,
};

/* NOLINTNEXTLINE(bugprone-reserved-identifier): ASan's, and NULL in a binary without that. */
__attribute__((weak, visibility("default"))) int __asan_address_is_poisoned(const void *address);

typedef struct Tracked {
    Range bytes; /* empty once it is freed */
    uint32_t slot;
    uint8_t round;
    bool is_reachable;
    bool is_pointed_to; /* by another that has leaked */
    struct Tracked *next_to_scan;
} Tracked;

typedef struct {
    uint8_t round;
    bool has_overflowed;
    size_t count, live_count;
    size_t survivors[LEAK_ROUNDS + 1];
    Tracked *to_scan;
    uint32_t slots[1 << SLOT_BITS]; /* by address: a chunk's index and 1, or 0 */
    Tracked chunks[TRACKED_MAX];
    uintptr_t stacks[TRACKED_MAX][FRAMES_MAX];
    Tracked *live[TRACKED_MAX]; /* in order of address, during the search */
    char maps[MAPS_SIZE_MAX];
} Leaks;

static Leaks *leaks;

void leaks_start(void)
{
    leaks = driver_map(sizeof *leaks);
}

void leaks_begin(void)
{
    for (size_t i = 0; i < leaks->count; i++)
        leaks->slots[leaks->chunks[i].slot] = 0;
    memset(leaks, 0, offsetof(Leaks, slots));
}

/* The slot of the live chunk at this address, or else an empty one. */
static uint32_t *find_slot(const void *memory)
{
    size_t at = ((uintptr_t)memory * 0x9e3779b97f4a7c15) >> (64 - SLOT_BITS);
    while (leaks->slots[at] && leaks->chunks[leaks->slots[at] - 1].bytes.start != memory)
        at = (at + 1) % (1 << SLOT_BITS);
    return &leaks->slots[at];
}

void leaks_note_allocation(const void *memory, size_t size)
{
    if (leaks->round == LEAK_ROUNDS || (leaks->has_overflowed |= leaks->count == TRACKED_MAX))
        return;
    uint32_t *slot = find_slot(memory);
    /* A sanitizer's own frames lie between its hook and the caller. */
    if (leaks->round == REPORTED_ROUND)
        (DRIVER_FAST ? stack_of_allocation : stack_record)(leaks->stacks[leaks->count], FRAMES_MAX);
    leaks->chunks[leaks->count] = (Tracked){{(char *)memory, (char *)memory + MAX(size, 1)},
                                            (uint32_t)(slot - leaks->slots),
                                            leaks->round};
    *slot = (uint32_t)++leaks->count;
    leaks->survivors[leaks->round]++;
}

void leaks_note_free(const void *memory)
{
    uint32_t slot = memory ? *find_slot(memory) : 0;
    if (slot == 0)
        return;
    Tracked *chunk = &leaks->chunks[slot - 1];
    chunk->bytes = (Range){0};
    leaks->survivors[chunk->round]--;
}

bool leaks_end_round(void)
{
    bool grows = !leaks->has_overflowed;
    for (int round = MIN(leaks->round, 1); round <= MIN(leaks->round, REPORTED_ROUND); round++)
        grows &= leaks->survivors[round] > 0;
    leaks->round++;
    return grows;
}

static bool has_leaked(const Tracked *chunk, int round)
{
    return chunk->bytes.start && chunk->round == round && !chunk->is_reachable;
}

/* The stack is that of the first chunk that no other one holds, which is the one to free. */
void leaks_report(void)
{
    const Tracked *shown = NULL;
    size_t bytes = 0, count = 0;
    uint64_t hash = 0;
    for (const Tracked *chunk = leaks->chunks; chunk < leaks->chunks + leaks->count; chunk++) {
        if (!has_leaked(chunk, REPORTED_ROUND))
            continue;
        shown = !shown || (shown->is_pointed_to && !chunk->is_pointed_to) ? chunk : shown;
        bytes += range_size(chunk->bytes);
        count++;
        hash = MAX(hash, stack_hash(leaks->stacks[chunk - leaks->chunks], FRAMES_MAX / 2));
    }
    experiment_observation()->leak_hash = hash;
    if (!shown)
        return;
    experiment_print("ERROR: heap check: memory-leak of %zu bytes in %zu allocation%s, each time "
                     "that the script runs\n",
                     bytes, count, count == 1 ? "" : "s");
    stack_print(experiment_print, leaks->stacks[shown - leaks->chunks], FRAMES_MAX);
}

static int compare_chunks(const void *left, const void *right)
{
    const Tracked *first = *(Tracked *const *)left, *second = *(Tracked *const *)right;
    return (first->bytes.start > second->bytes.start) - (first->bytes.start < second->bytes.start);
}

static Tracked *chunk_at(uintptr_t address)
{
    for (size_t low = 0, high = leaks->live_count; low < high;) {
        size_t middle = (low + high) / 2;
        Tracked *chunk = leaks->live[middle];
        if (address < (uintptr_t)chunk->bytes.start)
            high = middle;
        else if (address >= (uintptr_t)chunk->bytes.end)
            low = middle + 1;
        else
            return chunk;
    }
    return NULL;
}

static bool is_root(const uintptr_t *word)
{
    return !chunk_at((uintptr_t)word) && !(driver_has_asan() && __asan_address_is_poisoned(word)) &&
           !(DRIVER_GUARD_PAGES && range_holds(guard_table(), word));
}

/* `holder` is the chunk that the range is, or NULL for any other memory. */
static void scan(Range range, const Tracked *holder)
{
    for (const uintptr_t *word = (uintptr_t *)range.start; (char *)(word + 1) <= range.end;
         word++) {
        Tracked *chunk = *word ? chunk_at(*word & ADDRESS_MASK) : NULL;
        if (!chunk || chunk == holder || chunk->is_reachable || (!holder && !is_root(word)))
            continue;
        chunk->is_pointed_to = true;
        if (holder && !holder->is_reachable)
            continue;
        chunk->is_reachable = true;
        chunk->next_to_scan = leaks->to_scan;
        leaks->to_scan = chunk;
    }
}

/* Most of what a sanitizer maps has never been touched. */
static bool scan_mapping(Range mapping)
{
    size_t page_size = (size_t)getpagesize();
    unsigned char resident[PAGES_A_QUERY];
    for (char *at = mapping.start; at < mapping.end;) {
        size_t pages = MIN((size_t)(mapping.end - at) / page_size, PAGES_A_QUERY);
        if (mincore(at, pages * page_size, resident) != 0)
            return false;
        for (size_t i = 0; i < pages; i++, at += page_size)
            if (resident[i] & 1)
                scan((Range){at, at + page_size}, NULL);
    }
    return true;
}

/* The runtime's own tables are in shared memory, and so are left out. */
static bool scan_roots(void)
{
    if (!maps_read(leaks->maps, sizeof leaks->maps))
        return false;
    for (char *line = leaks->maps; *line; line = strchrnul(line, '\n'), line += *line == '\n') {
        Range mapping = maps_take_range(&line);
        if (line[1] == 'r' && line[2] == 'w' && line[4] == 'p' &&
            range_size(mapping) <= MAPPING_SIZE_MAX && !scan_mapping(mapping))
            return false;
    }
    return true;
}

void leaks_report_unreachable(void)
{
    for (Tracked *chunk = leaks->chunks; chunk < leaks->chunks + leaks->count; chunk++)
        if (chunk->bytes.start)
            leaks->live[leaks->live_count++] = chunk;
    qsort(leaks->live, leaks->live_count, sizeof(Tracked *), compare_chunks);
    experiment_observation()->leak_hash = 0;
    if (leaks->live_count == 0 || !scan_roots())
        return;
    for (const Tracked *chunk; (chunk = leaks->to_scan);) {
        leaks->to_scan = chunk->next_to_scan;
        scan(chunk->bytes, chunk);
    }
    bool has_earlier = false;
    for (size_t i = 0; i < leaks->live_count; i++) {
        if (!leaks->live[i]->is_reachable)
            scan(leaks->live[i]->bytes, leaks->live[i]);
        has_earlier |= has_leaked(leaks->live[i], REPORTED_ROUND - 1);
    }
    if (has_earlier)
        leaks_report();
}
