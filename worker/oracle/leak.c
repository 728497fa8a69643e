/* Memory that a script leaves behind each time that it runs. The fast variant sees it grow, and
 * the sanitized one tells if it is lost. worker/driver/leaks.c does the counting. */
#include "worker/oracle/leak.h"

#include "worker/oracle/oracle.h"
#include "worker/oracle/steps.h"

#define PLACE_OF_SCRIPT "{script}"

/* A run has four rounds, each with a collection. */
enum { SLOWDOWN = 12 };

static void judge(Screen *screen, const Program *program, const Run *run)
{
    (void)program;
    if (run->outcome <= OUTCOME_RAISED && run->observation.leak_hash)
        screen_suspect(screen, run->observation.leak_hash, "");
}

static void add_in_scope(Buffer *scoped, Text scope, Text script)
{
    const char *place = scope.size > 0 ? strstr(scope.bytes, PLACE_OF_SCRIPT) : NULL;
    if (place)
        buffer_add(scoped, scope.bytes, (size_t)(place - scope.bytes));
    buffer_add_text(scoped, script);
    if (place)
        buffer_add_string(scoped, place + strlen(PLACE_OF_SCRIPT));
}

bool leak_or_crash(Replayer *replayer, Text script, ReplayOptions options, Experiment experiment,
                   CrashRecord *crash)
{
    AUTO_BUFFER Buffer scoped = {0};
    add_in_scope(&scoped, replayer_language(replayer)->scope, script);
    experiment.flags |= EXPERIMENT_LEAKS;
    options.skips_shutdown = false;
    options.milliseconds *= SLOWDOWN;
    const Run *run = replayer_execute(replayer, text_of_buffer(&scoped), options, experiment);
    bool crashes = replayer_read(replayer, run, crash);
    /* Once the leak is reported, only a shutdown is left, and some assert that all is freed. */
    bool is_found_by_shutdown = crashes && crash->class == CRASH_ASSERTION;
    if (!run->observation.leak_hash || (run->outcome > OUTCOME_RAISED && !is_found_by_shutdown))
        return crashes;
    AUTO_FREE char *assertion = string_copy(buffer_string(&crash->report));
    crash_record_free(crash);
    if (!report_read_text(replayer_reader(replayer), text_of_buffer(&run->reports), crash))
        return false;
    if (is_found_by_shutdown)
        buffer_printf(&crash->report, "\nThe interpreter's own shutdown finds it:\n%.*s\n",
                      (int)strcspn(assertion, "\n"), assertion);
    return true;
}

static bool replay(Replayer *replayer, Text script, ReplayOptions options, CrashRecord *crash)
{
    const Build *build = replayer_build(replayer);
    if (!leak_or_crash(replayer, script, options, (Experiment){0}, crash) ||
        crash->class != CRASH_LEAK)
        return false;
    arrput(crash->needs, string_copy("a leak check"));
    steps_write(crash, build, "Run it with a leak check, which may list other leaks too:",
                build->variants[VARIANT_SANITIZED].is_packaged ? "valgrind --leak-check=full"
                                                               : "ASAN_OPTIONS=detect_leaks=1");
    return true;
}

const Oracle LEAK_ORACLE = {
    .name = "leak",
    .screening_variant = VARIANT_FAST,
    .replaying_variant = VARIANT_SANITIZED,
    .is_needed = build_runs_experiments,
    .share = 0.06,
    .slowdown = SLOWDOWN,
    .run_flags = RUN_FRESH | RUN_NO_EDGES,
    .experiment.flags = EXPERIMENT_LEAKS,
    .wanted_traits = TRAIT_RAISES,
    .judge = judge,
    .replay = replay,
};
