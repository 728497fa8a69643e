/* Counts the call stacks in which memory is freed. A stale read leaves no trace in the fast binary,
 * and reaches no new edge, but the free before it often comes from a stack that is new: a method
 * that had never made its receiver move, or a callback that had never freed anything. So such a
 * chunk is protected (isolation.c). If it cannot be, the worker gives the script to ASan first. */
#include "worker/driver/runtime.h"

#if DRIVER_FAST
enum {
    SITE_BITS = 22,
    FRAMES_MAX = 20,
    /* A stack's frees are protected in its first so many scripts, and later in one of so many. */
    RARE_SCRIPTS = 64,
    COMMON_PERIOD = 4096,
    COMMON_SITES = 8192,
};

typedef struct {
    uint8_t scripts;
    uint8_t last_script;
} FreeSite;

typedef struct {
    uint8_t script; /* a number that wraps */
    uint32_t scripts;
    uint8_t fewest_scripts;
    bool is_counting;
    /* Some whose counts are full. Looking them up in `sites` would mostly miss the cache. */
    uint32_t common[COMMON_SITES];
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
    table->scripts++;
    table->fewest_scripts = UINT8_MAX;
    table->is_counting = true;
}

uint32_t free_sites_end(void)
{
    table->is_counting = false;
    return UINT8_MAX - table->fewest_scripts;
}

bool free_sites_note_free(bool can_protect)
{
    if (!table || !table->is_counting)
        return false;
    uintptr_t frames[FRAMES_MAX];
    size_t index = stack_hash(frames, stack_walk(frames, FRAMES_MAX)) >> (64 - SITE_BITS);
    uint32_t *common = &table->common[index % COMMON_SITES];
    bool is_sampled = (index + table->scripts) % COMMON_PERIOD == 0;
    if (*common == index + 1)
        return can_protect && is_sampled;
    FreeSite *site = &table->sites[index];
    if (site->scripts == UINT8_MAX) {
        *common = (uint32_t)index + 1;
    } else if (site->last_script != table->script) {
        if (!can_protect && site->scripts < table->fewest_scripts)
            table->fewest_scripts = site->scripts;
        *site = (FreeSite){site->scripts + 1, table->script};
    }
    return can_protect && (site->scripts <= RARE_SCRIPTS || is_sampled);
}
#endif
