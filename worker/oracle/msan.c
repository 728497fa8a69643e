/* Reads of uninitialized memory, by MemorySanitizer. That needs every library compiled with it, so
 * a target has to ask for it. The others have fill.c. */
#include "worker/oracle/oracle.h"
#include "worker/oracle/steps.h"

/* MSan does not see libc write to memory that libc has allocated for itself, such as a FILE. */
static bool is_libcs_own(const CrashRecord *crash)
{
    const char *origin = strstr(buffer_string(&crash->report), "created by a heap allocation");
    const char *caller = origin ? strstr(origin, "#1 ") : NULL;
    return caller && text_contains((Text){caller, strcspn(caller, "\n")}, text_of(" libc.so"));
}

static bool replay(Replayer *replayer, Text script, ReplayOptions options, CrashRecord *crash)
{
    if (!replayer_run_plainly(replayer, script, options, crash) ||
        crash->class != CRASH_UNINITIALIZED_READ || is_libcs_own(crash))
        return false;
    steps_write_for_sanitizer(crash, replayer_build(replayer),
                              "-fsanitize=memory -fsanitize-memory-track-origins",
                              "MSAN_OPTIONS=allocator_may_return_null=1");
    return true;
}

const Oracle MSAN_ORACLE = {
    .name = "msan",
    .screening_variant = VARIANT_MSAN,
    .replaying_variant = VARIANT_MSAN,
    .share = 0.1,
    .slowdown = 8,
    .wanted_traits = TRAIT_COLLECTS,
    .judge = screen_for_crash,
    .replay = replay,
};
