/* AddressSanitizer and assertions, which see bugs that neither crash the fast variant nor bring a
 * new edge. */
#include "proto/crash.h"
#include "worker/oracle/oracle.h"

/* A free is urgent until this many programs have freed from the same call stack. */
enum { URGENT_FREE_SITE_HITS = 4 };

/* Of the programs that nothing marks out. */
static const double SAMPLE_RATE = 0.15;

/* All of them would leave the others no time. They come after any rare free. */
static const double EXTREME_RATE = 0.6, EXTREME_URGENCY = 0.05;

static double urgency(const OracleInput *input, Rng *rng)
{
    uint32_t free_site_hits = FREE_RARITY_MAX - input->run->feedback.free_site_rarity;
    if (free_site_hits < URGENT_FREE_SITE_HITS)
        return 1.0 / (1 + free_site_hits);
    if ((input->traits & TRAIT_EXTREME_VALUES) && rng_chance(rng, EXTREME_RATE))
        return EXTREME_URGENCY;
    return input->targets_memory_bugs || rng_chance(rng, SAMPLE_RATE) ? 0 : -1;
}

/* It has no judge, since a crash may need the programs before it: see dedup_add_run(). */
const Oracle CRASH_ORACLE = {
    .name = CRASH_ORACLE_NAME,
    .screening_variant = VARIANT_SANITIZED,
    .replaying_variant = VARIANT_SANITIZED,
    .share = 0.3,
    .slowdown = 6,
    .urgency = urgency,
    .replay = replayer_run_plainly,
};
