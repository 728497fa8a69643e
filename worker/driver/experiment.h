/* What an oracle asks the runtime to do to one script, besides running it. */
#pragma once

#include <stdint.h>

/* An allocation's site is a hash of its call stack. Its lowest bits count the earlier allocations
 * of that stack in the script, and those past the count's range have no site. */
enum { SITE_OCCURRENCE_MASK = 3 };

/* In a run's reports, this and "SITE SIZE" make a line that is followed by a stack. */
#define ALLOCATION_HEADER "allocation "

typedef enum {
    /* Run it several times, and report memory that each time leaves behind. If the interpreter
     * shuts down afterwards, only what nothing points to then is reported. */
    EXPERIMENT_LEAKS = 1 << 0,
    EXPERIMENT_LIST = 1 << 1, /* report every site */
    EXPERIMENT_FILL = 1 << 2, /* fill new memory with `fill` if it is from `site`, else with 0 */
    EXPERIMENT_SANITIZER = 1 << 3, /* report what a sanitizer prints and then goes on from */
    EXPERIMENT_DRY = 1 << 4,       /* only look at the sites' tries, and spend none */
} ExperimentFlag;

/* {0} is none. */
typedef struct {
    uint64_t site; /* 0 fills all memory, and refuses at the first site that has `tries` left */
    uint32_t flags;
    uint32_t spared;  /* so many allocations at the start are not refused, and lose their tries */
    uint8_t refusals; /* of the site's allocation and its retries, at most; the site is reported */
    uint8_t tries;    /* in how many scripts a site may be refused */
    uint8_t fill;
} Experiment;

typedef struct {
    uint64_t leak_hash; /* of the stacks that leaked, or 0 */
    uint32_t allocations;
    uint32_t refusals; /* in a dry run, 1 if there would be any */
    uint32_t retries;  /* of the refused allocation, whether refused again or not */
    uint32_t spared;   /* in a dry run: up to the last of those whose site was spared before */
} Observation;
