/* The interpreter's own way to collect garbage at every chance, under ASan. It sees an object that
 * native code holds and the collector does not know of. */
#include "common/strlist.h"
#include "worker/oracle/oracle.h"
#include "worker/oracle/steps.h"

static bool replay(Replayer *replayer, Text script, ReplayOptions options, CrashRecord *crash)
{
    const Build *build = replayer_build(replayer);
    const Variant *variant = &build->variants[VARIANT_STRESS];
    if (!replayer_run_plainly(replayer, script, options, crash))
        return false;
    strlist_extend(&crash->needs, variant->own_flags);
    if (!variant->own_flags)
        arrput(crash->needs, string_copy("a collection at every allocation"));
    steps_write(crash, build,
                variant->note ? variant->note : "This build collects garbage at every chance. Run:",
                "ASAN_OPTIONS=allocator_may_return_null=1:detect_leaks=0");
    return true;
}

const Oracle STRESS_ORACLE = {
    .name = "stress",
    .screening_variant = VARIANT_STRESS,
    .replaying_variant = VARIANT_STRESS,
    .share = 0.04,
    .slowdown = 100,
    .judge = screen_for_crash,
    .replay = replay,
};
