#include "worker/oracle/replay.h"

#include <ctype.h>

#include "common/clock.h"
#include "common/containers.h"
#include "common/hash.h"
#include "common/log.h"
#include "proto/crash.h"
#include "worker/oracle/oracle.h"

/* The first two count from when the stop was noticed. */
enum { HURRY_MILLISECONDS = 500, GRACE_MILLISECONDS = 15 * 1000, LAST_RUN_MILLISECONDS = 1500 };
enum { START_MILLISECONDS = 60 * 1000, OUTPUT_SHOWN_MAX = 300 };

struct Replayer {
    const Build *build;
    const atomic_bool *stop;
    uint64_t stopped_at;
    Executor *executors[VARIANT_COUNT]; /* each is made when it is first needed */
    bool is_broken[VARIANT_COUNT];      /* an optional variant that does not start */
    Executor *last_stock;               /* which a stop does not cut short */
    ReportReader *reader;
    Language language;
    bool has_read_language;
    Comparer *comparer;
    StackName *stack_names;
    Run runs[VARIANT_COUNT];
    Run aside;
    uint64_t execs;
    bool has_variants;
    bool has_failed;
    Error error;
};

Replayer *replayer_new(const Build *build, const atomic_bool *stop)
{
    Replayer *replayer = allocate(sizeof *replayer);
    replayer->build = build;
    replayer->stop = stop;
    replayer->reader = report_reader_new(build);
    replayer->last_stock = executor_new(&(ExecutorOptions){build, VARIANT_STOCK, NO_TEXT});
    return replayer;
}

void replayer_free(Replayer *replayer)
{
    if (!replayer)
        return;
    stack_names_free(&replayer->stack_names);
    comparer_free(replayer->comparer);
    language_free(&replayer->language);
    executor_free(replayer->last_stock);
    report_reader_free(replayer->reader);
    run_free(&replayer->aside);
    for (VariantId variant = 0; variant < VARIANT_COUNT; variant++) {
        executor_free(replayer->executors[variant]);
        run_free(&replayer->runs[variant]);
    }
    free(replayer);
}

const Build *replayer_build(const Replayer *replayer)
{
    return replayer->build;
}

ReportReader *replayer_reader(const Replayer *replayer)
{
    return replayer->reader;
}

const Language *replayer_language(Replayer *replayer)
{
    Error told_by_the_fuzzer;
    if (!replayer->has_read_language)
        language_read_from_build(&replayer->language, replayer->build, &told_by_the_fuzzer);
    replayer->has_read_language = true;
    return &replayer->language;
}

Comparer *replayer_comparer(Replayer *replayer)
{
    if (!replayer->comparer)
        replayer->comparer = comparer_new(replayer->build, replayer_language(replayer));
    return replayer->comparer;
}

StackName **replayer_stack_names(Replayer *replayer)
{
    return &replayer->stack_names;
}

void stack_names_free(StackName **names)
{
    for (ptrdiff_t i = 0; i < hmlen(*names); i++)
        free((*names)[i].value);
    hmfree(*names);
}

uint64_t replayer_take_execs(Replayer *replayer)
{
    uint64_t execs = replayer->execs + comparer_take_execs(replayer->comparer);
    replayer->execs = 0;
    return execs;
}

static bool has_been_stopped_for(Replayer *replayer, uint64_t milliseconds)
{
    if (!replayer->stop || !*replayer->stop)
        return false;
    if (replayer->stopped_at == 0)
        replayer->stopped_at = clock_microseconds();
    return clock_microseconds() >= replayer->stopped_at + milliseconds * 1000;
}

bool replayer_is_out_of_time(Replayer *replayer)
{
    return replayer->has_failed || has_been_stopped_for(replayer, GRACE_MILLISECONDS);
}

bool replayer_is_hurried(Replayer *replayer)
{
    return replayer->has_failed || has_been_stopped_for(replayer, HURRY_MILLISECONDS);
}

bool replayer_read(Replayer *replayer, const Run *run, CrashRecord *crash)
{
    Ending ending;
    *crash = (CrashRecord){0};
    if (run->outcome != OUTCOME_HEAP_DAMAGED)
        return run_ending(run, &ending) && report_read(replayer->reader, &ending, crash);
    *crash = (CrashRecord){hash_string(0, "heap-damage"), string_copy("heap-damage"),
                           CRASH_MEMORY_WRITE};
    buffer_add_string(&crash->report,
                      "The build without a sanitizer found its heap overwritten.\n");
    return true;
}

static Executor *executor_of(Replayer *replayer, VariantId variant)
{
    if (!replayer->executors[variant])
        replayer->executors[variant] = executor_new(
            &(ExecutorOptions){replayer->build, variant, NO_TEXT,
                               .stop = variant == VARIANT_STOCK ? replayer->stop : NULL});
    return replayer->executors[variant];
}

static void execute(Replayer *replayer, VariantId variant, Executor *executor)
{
    Run *run = &replayer->runs[variant];
    run_reset(run);
    if (replayer_is_out_of_time(replayer) || replayer->is_broken[variant])
        return;
    bool ok = executor_run(executor, run, 1, &replayer->error);
    replayer->execs += run->outcome != OUTCOME_LOST;
    if (!VARIANTS[variant].base)
        replayer->has_failed = !ok;
    else if ((replayer->is_broken[variant] = !ok))
        log_line(LOG_PROGRESS, "%s", replayer->error.message);
}

const Run *replayer_execute(Replayer *replayer, Text script, ReplayOptions options,
                            Experiment experiment)
{
    Run *run = &replayer->runs[options.variant];
    buffer_set_text(&run->request.script, script);
    run->request.flags = options.flags | (!options.skips_shutdown ? RUN_ALONE
                                          : options.may_be_warm   ? 0
                                                                  : RUN_FRESH);
    run->request.milliseconds = options.milliseconds;
    run->request.experiment = experiment;
    execute(replayer, options.variant, executor_of(replayer, options.variant));
    if (options.variant != VARIANT_STOCK || run->outcome != OUTCOME_LOST ||
        !has_been_stopped_for(replayer, 0))
        return run;
    run->request.milliseconds = LAST_RUN_MILLISECONDS;
    execute(replayer, VARIANT_STOCK, replayer->last_stock);
    if (run->outcome == OUTCOME_TIMED_OUT)
        run_reset(run);
    return run;
}

const Run *replayer_execute_aside(Replayer *replayer, Text script, ReplayOptions options,
                                  Experiment experiment)
{
    Run last = replayer->runs[options.variant];
    replayer->runs[options.variant] = replayer->aside;
    replayer->aside = *replayer_execute(replayer, script, options, experiment);
    replayer->runs[options.variant] = last;
    return &replayer->aside;
}

bool replayer_run_plainly(Replayer *replayer, Text script, ReplayOptions options,
                          CrashRecord *crash)
{
    return replayer_read(replayer, replayer_execute(replayer, script, options, (Experiment){0}),
                         crash);
}

ReplayOptions replay_options(const RunOptions *options, uint32_t milliseconds)
{
    VariantId variant;
    Error unknown;
    if (!variant_parse(reproducer_variant(&(Reproducer){.options = *options}), &variant, &unknown))
        variant = VARIANT_SANITIZED;
    return (ReplayOptions){variant, milliseconds, .run = *options};
}

bool replayer_can_run(const Replayer *replayer, ReplayOptions options)
{
    if (oracle_of(&options.run) == &AGAINST_ORACLE && !replayer->build->references)
        return false;
    return oracle_of(&options.run) && (!VARIANTS[options.variant].base ||
                                       (build_has_variant(replayer->build, options.variant) &&
                                        !replayer->is_broken[options.variant]));
}

bool replayer_run(Replayer *replayer, Text script, ReplayOptions options, CrashRecord *crash)
{
    const Oracle *oracle = oracle_of(&options.run);
    *crash = (CrashRecord){0};
    if (!replayer_can_run(replayer, options))
        run_reset(&replayer->runs[options.variant]);
    else if (oracle->replay(replayer, script, options, crash) &&
             (oracle == &CRASH_ORACLE || !crash_class_is_hidden(crash->class)))
        return true;
    crash_record_free(crash);
    return false;
}

const Run *replayer_last_run(const Replayer *replayer, VariantId variant)
{
    return &replayer->runs[variant];
}

/* An interpreter may give up on purpose when an allocation fails. */
bool replayer_was_blinded(const Replayer *replayer, ReplayOptions options)
{
    const Run *run = &replayer->runs[options.variant];
    const Oracle *oracle = oracle_of(&options.run);
    if ((oracle == &SELF_ORACLE || oracle == &AGAINST_ORACLE) && replayer->comparer &&
        comparer_last_match(replayer->comparer) == MATCH_BLIND)
        return true;
    return oracle != &CRASH_ORACLE && run->outcome > OUTCOME_RAISED &&
           run->observation.refusals == 0;
}

static void blame_start(Replayer *replayer, VariantId variant)
{
    const Run *run = &replayer->runs[variant];
    Text said = text_of_buffer(&run->error);
    while (said.size > 0 && isspace((unsigned char)said.bytes[said.size - 1]))
        said.size--;
    if (run->outcome == OUTCOME_TIMED_OUT)
        fail(&replayer->error, "it does not end");
    else if (said.size > 0)
        fail(&replayer->error, "%.*s", (int)MIN(said.size, OUTPUT_SHOWN_MAX), said.bytes);
    else
        fail(&replayer->error, "it ends with %s %d",
             run->outcome == OUTCOME_SIGNALLED ? "signal" : "status", run->code);
    fail_within(&replayer->error, "its %s binary cannot run an empty script",
                variant_name(variant));
    replayer->has_failed = true;
}

static void try_variants(Replayer *replayer)
{
    for (VariantId variant = VARIANT_SANITIZED; variant <= VARIANT_STOCK && !replayer->has_failed;
         variant++) {
        CrashRecord crash;
        replayer_run(replayer, NO_TEXT, (ReplayOptions){variant, START_MILLISECONDS}, &crash);
        crash_record_free(&crash);
        const Run *run = &replayer->runs[variant];
        bool has_run =
            run->outcome == OUTCOME_RETURNED || (run->outcome == OUTCOME_EXITED && run->code == 0);
        if (!has_run && run->outcome != OUTCOME_LOST)
            blame_start(replayer, variant);
    }
    if (replayer->has_failed)
        fail_within(&replayer->error, "the target is broken (see 'specular target check %s')",
                    replayer->build->target);
    replayer->execs = 0;
}

bool replayer_is_ready(Replayer *replayer)
{
    if (!replayer->has_variants && build_has_variant(replayer->build, VARIANT_SANITIZED) &&
        build_has_variant(replayer->build, VARIANT_STOCK)) {
        replayer->has_variants = true;
        try_variants(replayer);
    }
    return replayer->has_variants && !replayer->has_failed;
}

bool replayer_check(Replayer *replayer, Error *error)
{
    if (!replayer_is_ready(replayer) && replayer->has_failed)
        *error = replayer->error;
    return !replayer->has_failed;
}
