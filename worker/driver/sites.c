/* Tells a script's allocations apart by their call stacks, so that one can be listed, filled or
 * refused. Unlike a running number, a site stays the same while the script is minimized. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "worker/driver/runtime.h"

enum {
    FRAMES_MAX = 16,
    /* Tries are counted by fewer, or a recursive parser would have no end of new sites. Three of
     * them are the runtime's own. */
    PLACE_FRAMES = DRIVER_PRELOADED ? 7 : 10,
    STACK_BITS = 14,
    TRIED_BITS = 22,
    /* An allocation of the refused size among so many that follow it is a retry. */
    RETRY_DISTANCE_MAX = 3,
    FILLED_MAX = 64 * 1024,
    SPARED = UINT8_MAX, /* as a site's tries */
};

typedef struct {
    uint64_t hash;
    uint32_t round;
    uint32_t count;
} SeenStack;

typedef struct {
    Experiment experiment;
    uint32_t round;
    uintptr_t caller;     /* of the round */
    uint32_t allocations; /* in this round */
    bool has_refused;
    uint8_t next_fill;
    size_t refused_size;
    uint32_t refusals_left, distance_left;
    SeenStack seen[1 << STACK_BITS];
    uint8_t tried[1 << TRIED_BITS]; /* by site: the scripts in which it was refused */
} Sites;

static Sites *sites;

void sites_open(void)
{
    sites = driver_map(sizeof *sites);
}

void sites_begin(const Experiment *experiment)
{
    sites->experiment = *experiment;
}

void sites_next_round(uintptr_t caller)
{
    sites->caller = caller;
    sites->round++;
    sites->allocations = 0;
    sites->has_refused = false;
}

static void stack_in_round(uintptr_t *frames)
{
    stack_of_allocation(frames, FRAMES_MAX);
    for (size_t i = 0; i < FRAMES_MAX && frames[i]; i++) {
        if (frames[i] == sites->caller) {
            frames[i] = 0;
            return;
        }
    }
}

/* 0 if the stack has allocated too often. */
static uint64_t next_site_of(uint64_t hash)
{
    SeenStack *seen = &sites->seen[hash >> (64 - STACK_BITS)];
    if (seen->round != sites->round || seen->hash != hash)
        *seen = (SeenStack){hash, sites->round};
    return seen->count > SITE_OCCURRENCE_MASK ? 0 : hash | seen->count++;
}

static void report(uint64_t site, size_t size, const uintptr_t *frames)
{
    experiment_print(ALLOCATION_HEADER "%" PRIx64 " %zu\n", site, size);
    stack_print(experiment_print, frames, FRAMES_MAX);
}

static bool is_chosen(uint64_t site, const uintptr_t *frames)
{
    Experiment *experiment = &sites->experiment;
    uint64_t place = stack_hash(frames, PLACE_FRAMES) + (site & SITE_OCCURRENCE_MASK);
    uint8_t *tried = &sites->tried[(place * 0x9e3779b97f4a7c15) >> (64 - TRIED_BITS)];
    bool is_spared = sites->allocations <= experiment->spared;
    if (experiment->flags & EXPERIMENT_DRY) {
        Observation *observation = experiment_observation();
        observation->refusals |= *tried < experiment->tries;
        if (is_spared && *tried == SPARED)
            observation->spared = sites->allocations;
    } else if (is_spared) {
        *tried = SPARED;
    } else if (!experiment->site && *tried < experiment->tries) {
        ++*tried;
        experiment->site = site;
    }
    return site == experiment->site;
}

/* Many interpreters collect garbage when malloc fails, and ask again. */
static bool refuse_retry(size_t size)
{
    if (sites->distance_left == 0)
        return false;
    sites->distance_left--;
    if (size != sites->refused_size)
        return false;
    Observation *observation = experiment_observation();
    observation->retries++;
    if (sites->refusals_left == 0)
        return (sites->distance_left = 0);
    sites->refusals_left--;
    observation->refusals++;
    return true;
}

bool sites_refuse(size_t size)
{
    const Experiment *experiment = &sites->experiment;
    if (sites->has_refused)
        return refuse_retry(size);
    experiment_observation()->allocations = ++sites->allocations;
    sites->next_fill = experiment->fill;
    if (experiment->refusals == 0 && !experiment->site && !(experiment->flags & EXPERIMENT_LIST))
        return false;
    uintptr_t frames[FRAMES_MAX];
    stack_in_round(frames);
    uint64_t stack = stack_hash(frames, FRAMES_MAX) & ~(uint64_t)SITE_OCCURRENCE_MASK;
    uint64_t site = next_site_of(stack);
    if (experiment->site && experiment->site != stack)
        sites->next_fill = 0;
    if (site && (experiment->flags & EXPERIMENT_LIST))
        report(site, size, frames);
    if (!site || experiment->refusals == 0 || !is_chosen(site, frames))
        return false;
    Observation *observation = experiment_observation();
    if (observation->refusals == 0)
        report(site, size, frames);
    observation->refusals = 1;
    observation->retries = 0;
    sites->has_refused = true;
    sites->refused_size = size;
    sites->refusals_left = experiment->refusals - 1U;
    sites->distance_left = RETRY_DISTANCE_MAX;
    return true;
}

void sites_fill(void *memory, size_t size)
{
    memset(memory, sites->next_fill, MIN(size, FILLED_MAX));
}
