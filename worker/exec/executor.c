/* Joins two independent choices: a protocol, by which scripts get in, and a source of coverage. */
#include "worker/exec/executor.h"

#include "common/containers.h"
#include "common/hash.h"
#include "common/log.h"
#include "common/strlist.h"
#include "worker/exec/coverage/coverage.h"
#include "worker/exec/protocol/protocol.h"
#include "worker/exec/sanitizer_options.h"
#include "worker/target/preload.h"
#include "worker/target/system.h"

enum {
    /* ASan's default quarantine of 256 MB would have every script fault in fresh pages. */
    WARM_QUARANTINE_MIB = 4,
    BACKGROUND_RUNS = 4,
};

struct Executor {
    Engine *engine;
    Coverage *coverage;
    char *asan_variable;
    const char *environment[4]; /* two for the sanitizers, the coverage's, and NULL */
    bool knows_background;
    Variant loop;    /* while a REPRL engine is run through the loop; else it has no file */
    Variant command; /* with which the interpreter was last started */
    bool has_started;
};

/* REPRL gives each script a new global scope, which may cost a hundred times as much as the script.
 * So for fuzzing, the engine first gets to try the loop, with the command that runs a file. */
static Variant loop_in_place_of_reprl(const ExecutorOptions *options)
{
    const Build *build = options->build;
    if (build->protocol != PROTOCOL_REPRL || options->binary != VARIANT_FAST ||
        !preload_is_in(build))
        return (Variant){0};
    const Variant *fast = &build->variants[VARIANT_FAST];
    Variant loop = {fast->file, .is_packaged = fast->is_packaged};
    strlist_extend(&loop.arguments, build->variants[VARIANT_STOCK].arguments);
    strlist_extend(&loop.environment, fast->environment);
    preload_add_loop(&loop, VARIANT_FAST, build->extension);
    return loop;
}

static void drop_loop(Executor *executor)
{
    strings_free(executor->loop.arguments);
    strings_free(executor->loop.environment);
    executor->loop = (Variant){0};
}

static Engine *choose_protocol(const Executor *executor, const ExecutorOptions *options,
                               SharedMemory **runtime)
{
    if (options->binary == VARIANT_STOCK)
        return engine_for_command();
    if (protocol_has_runtime(options->build->protocol))
        return engine_for_driver(runtime);
    if (executor->loop.file)
        return engine_for_driver(&(SharedMemory *){NULL});
    return options->build->protocol == PROTOCOL_REPRL ? engine_for_reprl() : engine_for_lines();
}

static Coverage *choose_coverage(const ExecutorOptions *options, SharedMemory *runtime)
{
    const Build *build = options->build;
    if (runtime)
        return coverage_from_counters(runtime);
    /* A REPRL engine may have its edges in a system's library, where the build did not count them.
     */
    if (options->binary != VARIANT_STOCK &&
        (build->edge_count > 0 || build->protocol == PROTOCOL_REPRL))
        return coverage_from_bitmap(build->edge_count);
    return coverage_none();
}

static char *asan_variable(const ExecutorOptions *options)
{
    if (options->binary == VARIANT_MSAN)
        return string_format("%s:max_allocation_size_mb=%d", MSAN_VARIABLE,
                             options->caps_allocations ? CAPPED_ALLOCATION_MIB : 0);
    if (!options->caps_allocations || options->binary == VARIANT_STOCK)
        return string_copy(ASAN_VARIABLE);
    return string_format("%s:max_allocation_size_mb=%d:quarantine_size_mb=%d:malloc_context_size=0",
                         ASAN_VARIABLE, CAPPED_ALLOCATION_MIB, WARM_QUARANTINE_MIB);
}

Executor *executor_new(const ExecutorOptions *options)
{
    SharedMemory *runtime = NULL;
    Executor *executor = allocate(sizeof *executor);
    executor->loop = loop_in_place_of_reprl(options);
    executor->engine = choose_protocol(executor, options, &runtime);
    executor->coverage = choose_coverage(options, runtime);
    executor->environment[0] = executor->asan_variable = asan_variable(options);
    executor->environment[1] = UBSAN_VARIABLE;
    executor->engine->options = *options;
    return executor;
}

void executor_free(Executor *executor)
{
    if (!executor)
        return;
    coverage_free(executor->coverage);
    engine_free(executor->engine);
    drop_loop(executor);
    system_command_free(&executor->command);
    free(executor->asan_variable);
    free(executor);
}

static bool start_interpreter(Executor *executor, Error *error)
{
    Engine *engine = executor->engine;
    Coverage *coverage = executor->coverage;
    const Build *build = engine->options.build;
    bool ok = coverage_attach(coverage, error);
    executor->environment[2] = coverage->variable;
    system_command_free(&executor->command);
    executor->command = system_command(
        build->folder,
        executor->loop.file ? &executor->loop : &build->variants[engine->options.binary]);
    engine->sandbox_options = (SandboxOptions){
        .folder = build->folder,
        .binary = &executor->command,
        .environment = executor->environment,
        .shared_memory = coverage->shared_memory,
        .memory_limit = SANDBOX_MEMORY_MAX,
        .keeps_errors = true,
        .traces = build->protocol != PROTOCOL_DRIVER && !executor->loop.file &&
                  (build->protocol != PROTOCOL_LOOP || engine->options.binary == VARIANT_STOCK),
    };
    ok = ok && engine->protocol->start(engine, error);
    coverage_started(coverage, ok);
    return ok;
}

/* Finds the edges that come with any script. The first run only warms the interpreter up. Nothing
 * is cleared after that, so what the interpreter does between two scripts is caught too. */
static bool find_background(Executor *executor, Error *error)
{
    Engine *engine = executor->engine;
    Coverage *coverage = executor->coverage;
    if (executor->knows_background || !coverage->source->is_per_process || !coverage->edge_count)
        return true;
    Run empty = {.request = {.flags = RUN_BACKGROUND, .milliseconds = START_SECONDS_MAX * 1000}};
    bool ok = true;
    for (int i = 0; ok && i < BACKGROUND_RUNS; i++) {
        if (i == 1)
            coverage_clear(coverage);
        run_reset(&empty);
        ok = engine->protocol->run(engine, &empty, 1, error) &&
             (engine->sandbox || fail(error, "cannot start %s: it does not survive an empty script",
                                      engine->options.build->target));
    }
    if (ok && coverage_read(coverage, 0, &empty.feedback.edges))
        coverage_note_background(coverage, empty.feedback.edges);
    run_free(&empty);
    executor->knows_background = ok;
    return ok;
}

static bool restart(Executor *executor, Error *error)
{
    engine_stop(executor->engine);
    if (start_interpreter(executor, error) && find_background(executor, error))
        return executor->has_started = true;
    engine_stop(executor->engine);
    return false;
}

/* That is said once for all threads. */
static void fall_back_on_reprl(Executor *executor, const Error *cause)
{
    static _Atomic uint64_t last_said;
    ExecutorOptions options = executor->engine->options;
    uint64_t news = hash_string(0, options.build->hash);
    if (atomic_exchange(&last_said, news) != news)
        log_line(LOG_PROGRESS, "%s cannot run the loop, so it goes by REPRL, which is slower (%s)",
                 options.build->target, cause->message);
    engine_free(executor->engine);
    drop_loop(executor);
    executor->engine = engine_for_reprl();
    executor->engine->options = options;
}

/* Makes an interpreter ready for a script with these flags: the one that runs, or a new one. */
static bool prepare(Executor *executor, unsigned flags, Error *error)
{
    Engine *engine = executor->engine;
    if ((engine->sandbox && !sandbox_is_lost(engine->sandbox) &&
         (!engine->protocol->reuse || engine->protocol->reuse(engine, flags))) ||
        restart(executor, error))
        return true;
    if (!executor->loop.file || executor->has_started || engine_is_cancelled(engine))
        return false;
    fall_back_on_reprl(executor, error);
    return restart(executor, error);
}

/* Returns how many of the scripts ran, or 0 on failure. */
static size_t run_batch(Executor *executor, Run *runs, size_t count, Error *error)
{
    if (!prepare(executor, runs->request.flags, error))
        return 0;
    coverage_clear(executor->coverage);
    count = executor->coverage->source->is_per_process ? 1 : count;
    return executor->engine->protocol->run(executor->engine, runs, count, error);
}

/* Returns false if the run's edges matter, and cannot be told from those of its query. */
static bool collect_edges(Executor *executor, size_t index, Run *run)
{
    Coverage *coverage = executor->coverage;
    Feedback *feedback = &run->feedback;
    bool is_per_process = coverage->source->is_per_process;
    bool wants_all = run->request.flags & RUN_EDGES;
    if (coverage->edge_count == 0 || run->outcome > OUTCOME_RAISED ||
        (run->request.flags & RUN_NO_EDGES))
        return true;
    if (!coverage_read(coverage, index, &feedback->edges)) {
        run_reset(run);
        run->outcome = OUTCOME_HEAP_DAMAGED;
        if (is_per_process) /* A driver restores its memory by itself. */
            engine_stop(executor->engine);
        return true;
    }
    if (is_per_process && run->request.query.size > 0) {
        bool matters = coverage_note_query(coverage, feedback->edges) || wants_all;
        array_clear(feedback->edges);
        return !matters;
    }
    feedback->has_new_edge = coverage_note_script(coverage, feedback->edges);
    if (!feedback->has_new_edge && !wants_all)
        array_clear(feedback->edges);
    return true;
}

/* The run gets the edges of the second one if both end alike, and its result if that is a crash. */
static bool rerun_without_query(Executor *executor, Run *run, Error *error)
{
    Run again = {.request = run->request, .outcome = OUTCOME_LOST};
    again.request.query = (Buffer){0};
    bool ok = run_batch(executor, &again, 1, error) && collect_edges(executor, 0, &again);
    Run first = *run;
    if (ok && again.outcome > OUTCOME_RAISED) {
        *run = again;
        run->request = first.request;
        again = first;
    } else if (ok && again.outcome == first.outcome) {
        run->feedback = again.feedback;
        again.feedback = first.feedback;
    }
    again.request = (RunRequest){0};
    run_free(&again);
    return ok;
}

bool executor_run(Executor *executor, Run *runs, size_t count, Error *error)
{
    for (size_t i = 0; i < count; i++)
        run_reset(&runs[i]);
    for (size_t ran; count > 0 && !engine_is_cancelled(executor->engine);
         runs += ran, count -= ran) {
        ran = run_batch(executor, runs, count, error);
        bool ok = ran > 0;
        for (size_t i = 0; ok && i < ran; i++)
            ok = collect_edges(executor, i, &runs[i]) ||
                 rerun_without_query(executor, &runs[i], error);
        if (!ok)
            return engine_is_cancelled(executor->engine);
    }
    return true;
}

uint32_t executor_edge_count(const Executor *executor)
{
    return executor->coverage->edge_count;
}

void executor_mark_seen(Executor *executor, uint32_t edge)
{
    coverage_mark_seen(executor->coverage, edge);
}

bool executor_has_seen(const Executor *executor, uint32_t edge)
{
    return coverage_has_seen(executor->coverage, edge);
}
