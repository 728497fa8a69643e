/* An engine that was built for Fuzzilli numbers a guard for each edge. When an edge is reached, it
 * sets that bit in the worker's bitmap and zeroes the guard. Only REPRL has the engine number them
 * again, so under the loop that is done here. */
#include "worker/driver/preload/preload.h"

#if DRIVER_FAST
#include <wchar.h>

typedef struct {
    uint32_t *guards;
    uint32_t count, first_number;
} Module;

static Module modules[SEGMENTS_MAX];
static size_t module_count;

/* Start-up has zeroed some, but any other tells the numbers of all. */
/* NOLINTNEXTLINE(readability-non-const-parameter) */
void edge_guards_add(uint32_t *guards, size_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (guards[i] != 0) {
            modules[module_count++] = (Module){guards, (uint32_t)count, guards[i] - i};
            edge_guards_renew();
            return;
        }
    }
}

/* It writes only where it must, since the snapshot saves each page that is written. */
void edge_guards_renew(void)
{
    for (const Module *module = modules; module < modules + module_count; module++) {
        uint32_t *guards = module->guards, *end = guards + module->count;
        for (uint32_t *at = guards;
             (at = (uint32_t *)wmemchr((wchar_t *)at, 0, (size_t)(end - at))); at++)
            *at = module->first_number + (uint32_t)(at - guards);
    }
}
#endif
