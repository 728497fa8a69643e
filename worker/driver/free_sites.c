/* Counts the call stacks in which memory is freed. A stale read leaves no trace in the fast binary,
 * and reaches no new edge, but the free before it often comes from a stack that is new: a method
 * that had never made its receiver move, or a callback that had never freed anything. So the worker
 * gives such scripts to the sanitizer first. */
#include "worker/driver/runtime.h"

#if DRIVER_FAST
enum { SITE_BITS = 22, FRAMES_MAX = 20, STACK_SIZE_MAX = 64 * 1024 * 1024 };

typedef struct {
    uint8_t scripts;
    uint8_t last_script;
} FreeSite;

typedef struct {
    uint8_t script; /* a number that wraps */
    uint8_t fewest_scripts;
    bool is_counting;
    FreeSite sites[1 << SITE_BITS];
} Table;

static Table *table;

void free_sites_open(void)
{
    table = driver_map(sizeof *table);
}

void free_sites_begin(void)
{
    table->script = table->script % UINT8_MAX + 1;
    table->fewest_scripts = UINT8_MAX;
    table->is_counting = true;
}

uint32_t free_sites_end(void)
{
    table->is_counting = false;
    return UINT8_MAX - table->fewest_scripts;
}

/* A library without frame pointers ends the chain early, and another stack has none to follow. */
static uint64_t hash_stack(void)
{
    uint64_t hash = 0;
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    if ((uintptr_t)driver_stack_top - frame > STACK_SIZE_MAX)
        return hash;
    for (int depth = 0; depth < FRAMES_MAX; depth++) {
        const uintptr_t *saved = (const uintptr_t *)frame; /* NOLINT(performance-no-int-to-ptr) */
        hash = (hash + saved[1]) * 0x9e3779b97f4a7c15;
        if (saved[0] <= frame || saved[0] > (uintptr_t)driver_stack_top - 2 * sizeof frame ||
            saved[0] % sizeof frame != 0)
            break;
        frame = saved[0];
    }
    return hash;
}

void free_sites_note_free(void)
{
    if (!table || !table->is_counting)
        return;
    FreeSite *site = &table->sites[hash_stack() >> (64 - SITE_BITS)];
    if (site->scripts == UINT8_MAX || site->last_script == table->script)
        return;
    if (site->scripts < table->fewest_scripts)
        table->fewest_scripts = site->scripts;
    *site = (FreeSite){site->scripts + 1, table->script};
}
#endif
