/* Reads of uninitialized memory, by MemorySanitizer. That needs every library compiled with it, so
 * a target has to ask for it. The others have fill.c. */
#include "worker/oracle/oracle.h"
#include "worker/oracle/steps.h"

/* MSan does not see libc write to memory that libc has allocated for itself, such as a FILE. */
static bool is_libcs_own(Replayer *replayer, const Run *run)
{
    const char *origin = strstr(buffer_string(&run->error), "created by a heap allocation");
    AUTO_ARRAY Frame *stack =
        origin ? report_read_stack(replayer_reader(replayer), text_of(origin)) : NULL;
    return arrlen(stack) > 1 && !stack[1].has_source;
}

static bool replay(Replayer *replayer, Text script, ReplayOptions options, CrashRecord *crash)
{
    if (!replayer_run_plainly(replayer, script, options, crash) ||
        crash->class != CRASH_UNINITIALIZED_READ ||
        is_libcs_own(replayer, replayer_last_run(replayer, options.variant)))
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
    .share = 0.05,
    .slowdown = 8,
    .judge = screen_for_crash,
    .replay = replay,
};
