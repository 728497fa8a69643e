#include "worker/triage/minimize.h"

#include "common/clock.h"
#include "common/hash.h"
#include "worker/triage/compare.h"
#include "worker/triage/repro.h"

/* A candidate that takes much longer than the script it came from has turned into a hang. */
enum { CANDIDATE_SLOWDOWN_MAX = 3, CANDIDATE_MILLISECONDS_MIN = 100 };

enum { WARM_CHECK_PERIOD = 6 };
/* With more left when the time is up, rewrites would only use up theirs too. */
enum { UNFINISHED_SCRIPT_SIZE_MAX = 2 * 1024 };

typedef struct {
    FastMinimizer *fast;
    uint64_t fault_hash;
    Outcome outcome; /* of the first run; OUTCOME_LOST before it */
    Run run;
} FastTest;

static TestResult crashes_alike(void *context, Candidate candidate)
{
    FastTest *test = context;
    FastMinimizer *fast = test->fast;
    Run *run = &test->run;
    Error ignored; /* whoever owns the executor will meet it again */
    buffer_clear(&run->request.script);
    buffer_add_text(&run->request.script, candidate.script);
    if ((fast->deadline && clock_microseconds() >= fast->deadline) ||
        !executor_run(fast->state->runner.executor, run, 1, &ignored) ||
        run->outcome == OUTCOME_LOST)
        return TEST_GIVES_UP;
    fast->execs++;
    if (test->outcome == OUTCOME_LOST)
        test->outcome = run->outcome;
    return run->outcome == test->outcome && run->fault_hash == test->fault_hash ? TEST_PASSES
                                                                                : TEST_FAILS;
}

bool fast_minimize(FastMinimizer *fast, const RawCrash *raw, Program *minimized)
{
    FastTest test = {fast, raw->fault_hash, OUTCOME_LOST,
                     .run.request = {.flags = RUN_FRESH, .milliseconds = raw->milliseconds}};
    Minimizer minimizer = {crashes_alike, &test};
    program_copy(minimized, raw->program);
    bool repeats = raw->fault_hash && minimizer_try(&minimizer, (Candidate){raw->script});
    if (repeats)
        minimize_by_ir(&minimizer, minimized, &fast->state->language.syntax, fast->effort);
    minimizer_free(&minimizer);
    run_free(&test.run);
    return repeats;
}

static bool keeps_bucket_on_stock(Repro *repro, Text script, const CrashRecord *crash)
{
    uint64_t bucket;
    return repro_run_on_stock(repro, script, crash, &bucket) && bucket == repro->bucket;
}

static bool adopt_if_same(Repro *repro, Text script, ReplayOptions options)
{
    CrashRecord crash;
    bool is_same = replayer_run(repro->triage->replayer, script, options, &crash) &&
                   crash.bucket == repro->crash.bucket &&
                   (!repro->candidates_need_stock || keeps_bucket_on_stock(repro, script, &crash));
    if (is_same)
        repro_adopt(repro, &crash, script);
    else
        crash_record_free(&crash);
    return is_same;
}

/* Most candidates do not crash, which a warm interpreter tells for much less than a new one. */
static bool survives_warm(Repro *repro, Text script)
{
    ReplayOptions options = repro->candidate_options;
    Replayer *replayer = repro->triage->replayer;
    if (repro->needs_cold_runs || !repro->expects_failures || !options.skips_shutdown ||
        !repro_is_plain(repro))
        return false;
    options.may_be_warm = true;
    return replayer_execute(replayer, script, options, (Experiment){0})->outcome <= OUTCOME_RAISED;
}

static TestResult keeps_bucket(void *context, Candidate candidate)
{
    Repro *repro = context;
    if (clock_microseconds() >= repro->deadline || replayer_is_hurried(repro->triage->replayer))
        return TEST_GIVES_UP;
    /* Some crashes need an interpreter that has not yet run the script's like. */
    bool survives = survives_warm(repro, candidate.script);
    bool passes = (!survives || repro->warm_survivors++ % WARM_CHECK_PERIOD == 0) &&
                  adopt_if_same(repro, candidate.script, repro->candidate_options);
    repro->needs_cold_runs |= survives && passes;
    repro->expects_failures = !passes;
    return passes ? TEST_PASSES : TEST_FAILS;
}

static void minimize_text(Repro *repro, Parser *parser)
{
    Minimizer minimizer = {keeps_bucket, repro};
    buffer_add_text(&minimizer.script, repro_script(repro));
    if (parser)
        minimize_by_ast(&minimizer, parser);
    else
        minimize_by_lines(&minimizer);
    minimizer_free(&minimizer);
}

static const char *type_name(const void *model, TypeId type)
{
    return ((const Model *)model)->types[type].name;
}

/* Inlining changes when values die, on which a crash may depend; names change nothing. */
static void make_readable(Repro *repro, const Program *program)
{
    static const Style styles[] = {STYLE_READABLE, STYLE_PLAIN};
    Buffer script = {0};
    for (size_t i = 0; i < COUNT_OF(styles); i++) {
        Lifter lifter = {repro_syntax(repro), styles[i], type_name, repro->triage->state->model};
        lift_program(&lifter, program, &script);
        if (adopt_if_same(repro, text_of_buffer(&script), repro_options(repro, repro->variant)))
            break;
    }
    buffer_free(&script);
}

/* A template is one instruction, however many lines it has. */
static bool has_templates(const Program *program)
{
    array_each (instruction, program->instructions)
        if (opcode_is(instruction->opcode, IS_TEMPLATE))
            return true;
    return false;
}

bool minimize_crash_on_fast(Repro *repro, Program *program)
{
    FastMinimizer fast = {repro->triage->state, EFFORT_THOROUGH, repro->deadline};
    bool repeats = fast_minimize(&fast, &repro->raw, program);
    repro->triage->fast_execs += fast.execs;
    return repeats;
}

static void minimize_program(Repro *repro)
{
    bool is_hidden = crash_class_is_hidden(repro->crash.class);
    Minimizer minimizer = {keeps_bucket, repro};
    Program program = {0};
    Buffer script = {0};
    bool has_head_start =
        !is_hidden && repro_is_plain(repro) && minimize_crash_on_fast(repro, &program);
    if (has_head_start)
        lift_program(&(Lifter){repro_syntax(repro)}, &program, &script);
    if (!has_head_start || !minimizer_try(&minimizer, (Candidate){text_of_buffer(&script)}))
        program_copy(&program, repro->raw.program);
    minimize_by_ir(&minimizer, &program, repro_syntax(repro),
                   is_hidden ? EFFORT_QUICK : EFFORT_THOROUGH);
    make_readable(repro, &program);
    program_copy(&repro->minimized, &program);
    if (!is_hidden && has_templates(&program))
        minimize_text(repro, NULL);
    buffer_free(&script);
    program_free(&program);
    minimizer_free(&minimizer);
}

static void shorten(Repro *repro, const TriageOptions *options)
{
    if (repro->raw.program)
        minimize_program(repro);
    else
        minimize_text(repro, options->parser);
}

/* A literal is made plain once rewrites have inlined it, and may then suit further rewrites. */
static void make_plainer(Repro *repro, const TriageOptions *options)
{
    (void)options;
    const Rewrite *rewrites = replayer_language(repro->triage->replayer)->rewrites;
    Minimizer minimizer = {keeps_bucket, repro};
    buffer_add_text(&minimizer.script, repro_script(repro));
    minimize_by_rewrites(&minimizer, rewrites);
    uint64_t before = hash_text(text_of_buffer(&minimizer.script));
    minimize_literals(&minimizer);
    if (hash_text(text_of_buffer(&minimizer.script)) != before)
        minimize_by_rewrites(&minimizer, rewrites);
    if (program_length(&repro->minimized) > 0)
        minimize_names(&minimizer, &repro->minimized);
    minimizer_free(&minimizer);
}

/* Finds the cheapest way to run the script that still shows its crash. */
static void choose_candidate_options(Repro *repro)
{
    ReplayOptions *options = &repro->candidate_options;
    *options = repro_options(repro, repro->variant);
    if (repro->variant == VARIANT_STOCK)
        return;
    uint64_t start = clock_microseconds();
    options->skips_shutdown = true;
    options->skips_shutdown = adopt_if_same(repro, repro->raw.script, *options);
    uint64_t limit = CANDIDATE_SLOWDOWN_MAX * (clock_microseconds() - start) / 1000;
    options->milliseconds =
        (uint32_t)MIN(MAX(limit, CANDIDATE_MILLISECONDS_MIN), options->milliseconds);
}

typedef void Stage(Repro *repro, const TriageOptions *options);

static void run_stage(Repro *repro, Stage *stage, const TriageOptions *options)
{
    repro->deadline = clock_microseconds() + options->minimize_seconds * UINT64_C(1000000);
    stage(repro, options);
}

/* What crashed the stock variant before must do so afterwards. A run there is slow, and most
 * results hold on both, so candidates are run there only if the first result does not. */
static void run_stage_keeping_stock(Repro *repro, Stage *stage, const TriageOptions *options)
{
    AUTO_BUFFER Buffer copy = {0};
    buffer_add_text(&copy, repro_script(repro));
    Text before = text_of_buffer(&copy);
    run_stage(repro, stage, options);
    if (text_equals(before, repro_script(repro)) || repro->candidates_need_stock ||
        repro->variant == VARIANT_STOCK || !repro_is_plain(repro))
        return;
    bool crashes_stock = keeps_bucket_on_stock(repro, repro_script(repro), &repro->crash);
    repro->crashes_stock |= crashes_stock;
    if (crashes_stock || !repro->crashes_stock)
        return;
    if (!adopt_if_same(repro, before, repro_options(repro, repro->variant)))
        buffer_set_text(&repro->crash.reproducer.script, before);
    repro->candidates_need_stock = true;
    run_stage(repro, stage, options);
}

void minimize_crash(Repro *repro, const TriageOptions *options)
{
    if (options->minimize_seconds == 0 || crash_is_limit(&repro->crash))
        return;
    repro_try_stock_once(repro);
    choose_candidate_options(repro);
    run_stage_keeping_stock(repro, shorten, options);
    bool has_run_out = clock_microseconds() >= repro->deadline;
    if (crash_class_is_hidden(repro->crash.class) ||
        repro_script(repro).size >
            (has_run_out ? UNFINISHED_SCRIPT_SIZE_MAX : PLAINER_SCRIPT_SIZE_MAX))
        return;
    repro->is_shortened = true;
    if (!repro->crashes_stock && repro->variant != VARIANT_STOCK && repro_is_plain(repro))
        repro->crashes_stock = keeps_bucket_on_stock(repro, repro_script(repro), &repro->crash);
    run_stage_keeping_stock(repro, make_plainer, options);
}
