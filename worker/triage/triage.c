/* The four steps come in turn, and triage_crash() at the end puts them together. */
#include "worker/triage/triage.h"

#include "common/clock.h"
#include "common/hash.h"
#include "worker/program/verbatim.h"
#include "worker/triage/compare.h"
#include "worker/triage/fast_minimize.h"

enum {
    CONFIRMING_RUNS = 3,
    /* The stock variant has to start up within its time, on a machine that may be busy. */
    STOCK_MILLISECONDS_MIN = 10 * 1000,
    /* A candidate that takes much longer than the script it came from has turned into a hang. */
    CANDIDATE_SLOWDOWN_MAX = 3,
    CANDIDATE_MILLISECONDS_MIN = 100,
    /* Of one bucket in one thread; and of one that does not yet replay on the stock variant. */
    MINIMIZATIONS_MAX = 2,
    UNCONFIRMED_MINIMIZATIONS_MAX = 6,
};

static const ReproBudget SLOW_BUDGET = {.tries = 1, .milliseconds = 5000};

struct Triage {
    const Build *build;
    FuzzState *state;
    Replayer *replayer;
    HistorySearch *history_search; /* NULL outside a campaign */
    uint64_t fast_execs;
};

/* One crash on its way through. */
typedef struct {
    Triage *triage;
    RawCrash raw;   /* or, if that did not crash alone, what was made of it */
    Program joined; /* the program of such a one, and its script */
    Buffer joined_script;
    ReproBudget budget;
    uint32_t runs;      /* that it took to reproduce, or to fail to */
    bool was_cut_short; /* the last try met a limit before the crash could show */
    bool took_prelude;

    CrashRecord crash; /* of the smallest script so far, as `variant` shows it */
    VariantId variant;
    uint64_t bucket; /* that the report will have, as far as is known yet */
    bool has_tried_stock;
    bool crashes_stock;

    ReplayOptions candidate_options;
    bool candidates_need_stock;
    uint64_t deadline;
} Repro;

Triage *triage_new(const Build *build, FuzzState *state, const atomic_bool *stop)
{
    Triage *triage = allocate(sizeof *triage);
    *triage = (Triage){build, state, replayer_new(build, stop)};
    if (state)
        triage->history_search = history_search_new(triage->replayer, &state->language);
    return triage;
}

void triage_free(Triage *triage)
{
    if (!triage)
        return;
    history_search_free(triage->history_search);
    replayer_free(triage->replayer);
    free(triage);
}

Replayer *triage_replayer(const Triage *triage)
{
    return triage->replayer;
}

uint64_t triage_take_execs(Triage *triage)
{
    uint64_t execs = triage->fast_execs + replayer_take_execs(triage->replayer) +
                     history_search_take_execs(triage->history_search);
    triage->fast_execs = 0;
    return execs;
}

static const Syntax *syntax_of(const Repro *repro)
{
    return &repro->triage->state->language.syntax;
}

static Text script_of(const Repro *repro)
{
    return text_of_buffer(&repro->crash.reproducer.script);
}

static ReplayOptions usual_options(const Repro *repro, VariantId variant)
{
    uint32_t milliseconds = repro->budget.milliseconds;
    if (variant == VARIANT_STOCK && repro->crash.class != CRASH_TIMEOUT)
        milliseconds = MAX(milliseconds, STOCK_MILLISECONDS_MIN);
    return (ReplayOptions){variant, milliseconds};
}

static bool run(Repro *repro, VariantId variant, Text script, CrashRecord *crash)
{
    return replayer_run(repro->triage->replayer, script, usual_options(repro, variant), crash);
}

/* Takes over the crash. The script may not be the repro's own. */
static void adopt(Repro *repro, CrashRecord *crash, Text script)
{
    crash_record_free(&repro->crash);
    repro->crash = *crash;
    buffer_add_text(&repro->crash.reproducer.script, script);
}

/* Returns whether the stock variant crashes as well, and gives the bucket that both make. */
static bool crashes_stock(Repro *repro, Text script, const CrashRecord *crash, uint64_t *bucket)
{
    const Build *build = repro->triage->build;
    CrashRecord stock;
    bool crashes =
        run(repro, VARIANT_STOCK, script, &stock) && crash_is_confirmed_by(build, crash, &stock);
    *bucket = crashes && crash_goes_by_stock(build, crash, &stock) ? stock.bucket : crash->bucket;
    crash_record_free(&stock);
    return crashes;
}

static void try_stock_once(Repro *repro)
{
    if (!repro->has_tried_stock && repro->variant != VARIANT_STOCK)
        repro->crashes_stock =
            crashes_stock(repro, script_of(repro), &repro->crash, &repro->bucket);
    repro->has_tried_stock = true;
}

/* 1. Reproduce: find a script that crashes a fresh interpreter. */

/* Keeps the first crash, unless it is of a hidden class and this one is not. */
static void try_variant(Repro *repro, VariantId variant)
{
    Replayer *replayer = repro->triage->replayer;
    CrashRecord crash;
    bool crashes = run(repro, variant, repro->raw.script, &crash);
    Run last = *replayer_last_run(replayer, variant);
    repro->runs += last.outcome != OUTCOME_LOST;
    if (last.outcome == OUTCOME_TIMED_OUT && repro->budget.has_filled_memory) {
        last.outcome = OUTCOME_OUT_OF_MEMORY;
        crash_record_free(&crash);
        crashes = replayer_read(replayer, &last, &crash);
    }
    if (!crashes || (repro->crash.kind && crash_class_is_hidden(crash.class))) {
        crash_record_free(&crash);
        return;
    }
    adopt(repro, &crash, repro->raw.script);
    repro->bucket = repro->crash.bucket;
    repro->variant = variant;
}

static bool try_script(Repro *repro, ReproBudget budget)
{
    CrashRecord *crash = &repro->crash;
    const CrashRecord *seen = repro->raw.seen;
    const char *named = repro->raw.options.variant;
    bool stock_first = named && strcmp(named, variant_name(VARIANT_STOCK)) == 0;
    repro->budget = budget;
    for (uint32_t i = 0; i < budget.tries && !crash->kind; i++)
        try_variant(repro, stock_first ? VARIANT_STOCK : VARIANT_SANITIZED);
    if (budget.tries > 1 &&
        (!crash->kind || (crash_class_is_hidden(crash->class) && !crash_is_limit(crash))))
        try_variant(repro, stock_first ? VARIANT_SANITIZED : VARIANT_STOCK);
    /* Being stopped at a limit does not explain a crash of another sort. */
    repro->was_cut_short = seen && !crash_is_limit(seen) && crash_is_limit(crash) && !crash->stack;
    if (repro->was_cut_short)
        crash_record_free(crash);
    if (crash->kind && crash->class == CRASH_ASSERTION)
        try_stock_once(repro);
    return crash->kind != NULL;
}

static bool try_joined(Repro *repro, ReproBudget budget)
{
    RawCrash alone = repro->raw;
    lift_program(&(Lifter){syntax_of(repro)}, &repro->joined, &repro->joined_script);
    repro->raw = (RawCrash){text_of_buffer(&repro->joined_script), .program = &repro->joined,
                            .seen = alone.seen};
    if (try_script(repro, budget))
        return true;
    repro->raw = alone;
    return false;
}

static void join_prelude(Repro *repro)
{
    const Language *language = &repro->triage->state->language;
    program_from_run(&repro->joined, &language->syntax, text_of_buffer(&language->prelude),
                     repro->raw.script, repro->raw.query);
}

static bool reproduce(Repro *repro, const TriageOptions *options)
{
    const RawCrash *raw = &repro->raw;
    ReproBudget budget = options->budget;
    if (try_script(repro, budget))
        return true;
    if (options->search == SEARCH_NONE)
        return false;
    if (repro->was_cut_short && try_script(repro, SLOW_BUDGET))
        return true;
    /* The crash may have come of a probe, or of what the prelude did to a value to describe it. */
    if (!repro->was_cut_short && raw->query.size > 0) {
        join_prelude(repro);
        repro->took_prelude = try_joined(repro, budget);
    }
    if (repro->took_prelude || repro->was_cut_short || options->search != SEARCH_FULL)
        return repro->took_prelude;
    if (history_search_join(repro->triage->history_search, raw, &repro->joined) &&
        try_joined(repro, budget))
        return true;
    budget.tries++;
    return try_script(repro, budget);
}

/* 2. Minimize: make the script short and readable, and keep its bucket. */

static bool keeps_bucket_on_stock(Repro *repro, Text script, const CrashRecord *crash)
{
    uint64_t bucket;
    return crashes_stock(repro, script, crash, &bucket) && bucket == repro->bucket;
}

static bool adopt_if_same(Repro *repro, Text script, ReplayOptions options)
{
    CrashRecord crash;
    bool is_same = replayer_run(repro->triage->replayer, script, options, &crash) &&
                   crash.bucket == repro->crash.bucket &&
                   (!repro->candidates_need_stock || keeps_bucket_on_stock(repro, script, &crash));
    if (is_same)
        adopt(repro, &crash, script);
    else
        crash_record_free(&crash);
    return is_same;
}

static TestResult keeps_bucket(void *context, Candidate candidate)
{
    Repro *repro = context;
    if (clock_microseconds() >= repro->deadline || replayer_is_hurried(repro->triage->replayer))
        return TEST_GIVES_UP;
    return adopt_if_same(repro, candidate.script, repro->candidate_options) ? TEST_PASSES
                                                                            : TEST_FAILS;
}

static void minimize_text(Repro *repro, Parser *parser)
{
    Minimizer minimizer = {keeps_bucket, repro};
    buffer_add_text(&minimizer.script, script_of(repro));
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
        Lifter lifter = {syntax_of(repro), styles[i], type_name, repro->triage->state->model};
        lift_program(&lifter, program, &script);
        if (adopt_if_same(repro, text_of_buffer(&script), usual_options(repro, repro->variant)))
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

static bool minimize_on_fast(Repro *repro, Program *program)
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
    bool has_head_start = !is_hidden && minimize_on_fast(repro, &program);
    if (has_head_start)
        lift_program(&(Lifter){syntax_of(repro)}, &program, &script);
    if (!has_head_start || !minimizer_try(&minimizer, (Candidate){text_of_buffer(&script)}))
        program_copy(&program, repro->raw.program);
    minimize_by_ir(&minimizer, &program, syntax_of(repro),
                   is_hidden ? EFFORT_QUICK : EFFORT_THOROUGH);
    make_readable(repro, &program);
    if (!is_hidden && has_templates(&program))
        minimize_text(repro, NULL);
    buffer_free(&script);
    program_free(&program);
    minimizer_free(&minimizer);
}

static void minimize_once(Repro *repro, const TriageOptions *options)
{
    repro->deadline = clock_microseconds() + options->minimize_seconds * UINT64_C(1000000);
    if (repro->raw.program)
        minimize_program(repro);
    else
        minimize_text(repro, options->parser);
}

/* Finds the cheapest way to run the script that still shows its crash. */
static void choose_candidate_options(Repro *repro)
{
    ReplayOptions *options = &repro->candidate_options;
    *options = usual_options(repro, repro->variant);
    if (repro->variant == VARIANT_STOCK)
        return;
    uint64_t start = clock_microseconds();
    options->skips_shutdown = true;
    options->skips_shutdown = adopt_if_same(repro, repro->raw.script, *options);
    uint64_t limit = CANDIDATE_SLOWDOWN_MAX * (clock_microseconds() - start) / 1000;
    options->milliseconds =
        (uint32_t)MIN(MAX(limit, CANDIDATE_MILLISECONDS_MIN), options->milliseconds);
}

/* What crashed the stock variant before must do so afterwards. A run there is slow, and most
 * results hold on both, so candidates are run there only if the first result does not. */
static void minimize(Repro *repro, const TriageOptions *options)
{
    Text original = repro->raw.script;
    if (options->minimize_seconds == 0 || crash_is_limit(&repro->crash))
        return;
    try_stock_once(repro);
    choose_candidate_options(repro);
    minimize_once(repro, options);
    if (!repro->crashes_stock || text_equals(original, script_of(repro)) ||
        keeps_bucket_on_stock(repro, script_of(repro), &repro->crash))
        return;
    if (!adopt_if_same(repro, original, usual_options(repro, repro->variant))) {
        buffer_clear(&repro->crash.reproducer.script);
        buffer_add_text(&repro->crash.reproducer.script, original);
    }
    repro->candidates_need_stock = true;
    minimize_once(repro, options);
}

/* 3. Confirm: count how often the script crashes the stock variant, or else the sanitized one. */

/* Counts into the repro's crash. `first` gets the first crash that confirms it, if any does. */
static void count_replays(Repro *repro, VariantId variant, CrashRecord *first)
{
    Replayer *replayer = repro->triage->replayer;
    CrashRecord *crash = &repro->crash;
    uint32_t wanted = crash_is_limit(crash) ? 1 : CONFIRMING_RUNS;
    crash->reproduced = crash->attempts = 0;
    while (crash->attempts < wanted) {
        CrashRecord again;
        bool crashes = run(repro, variant, script_of(repro), &again);
        if (replayer_last_run(replayer, variant)->outcome == OUTCOME_LOST)
            return;
        bool confirms = crashes && crash_is_confirmed_by(repro->triage->build, crash, &again);
        crash->attempts++;
        crash->reproduced += confirms;
        if ((crashes && crash_is_limit(&again)) || replayer_is_hurried(replayer))
            wanted = 1;
        if (confirms && !first->kind)
            *first = again;
        else
            crash_record_free(&again);
    }
}

static void confirm(Repro *repro)
{
    const Build *build = repro->triage->build;
    CrashRecord *crash = &repro->crash;
    CrashRecord confirming = {0};
    count_replays(repro, VARIANT_STOCK, &confirming);
    bool stock_is_known = crash->attempts > 0;
    if (confirming.kind) {
        crash_merge_stock(build, crash, &confirming);
        if (strcmp(crash->kind, "fatal-error") == 0)
            arrput(crash->needs, string_copy("a look at its output: it exits with no signal"));
    } else if (repro->variant != VARIANT_STOCK) {
        count_replays(repro, VARIANT_SANITIZED, &confirming);
        if (stock_is_known && (crash->reproduced > 0 || crash->attempts == 0))
            crash_name_needs(build, crash);
        else if (!stock_is_known && !repro->crashes_stock)
            arrput(crash->needs, string_copy("unknown: it was not tried on a stock build"));
    }
    /* A stop left no time to run it again, but it did crash when it was reproduced. */
    if (crash->attempts == 0)
        crash->reproduced = crash->attempts = 1;
    crash_record_free(&confirming);
}

/* 4. Report. */

static TriageResult report(Repro *repro)
{
    TriageResult result = {repro->crash.bucket, repro->crash};
    result.crash.reproducer.options.variant = string_copy(variant_name(repro->variant));
    repro->crash = (CrashRecord){0};
    return result;
}

/* A crash without a stack goes by the last call that it takes, if there is one. */
static void blame_last_call(Model *model, const Program *minimized, CrashRecord *crash)
{
    for (Variable at = program_length(minimized); at-- > 0 && !crash->frames;) {
        const Attribute *call = model_attribute_at(model, minimized, at);
        if (!call)
            continue;
        const AttributeKey *key = &call->key;
        arrput(crash->frames, call->has_receiver
                                  ? string_format("%s.%s", key->owner, key->name)
                                  : string_copy_part(key->name, strcspn(key->name, "\n")));
        crash->bucket = hash_string(crash->bucket, crash->frames[0]);
    }
}

/* What never replays is minimized if the fast variant repeats it, and otherwise kept as it ran. */
static TriageResult report_as_flaky(Repro *repro)
{
    FuzzState *state = repro->triage->state;
    CrashRecord *seen = repro->raw.seen;
    if (minimize_on_fast(repro, &repro->joined))
        blame_last_call(state->model, &repro->joined, seen);
    else if (repro->raw.query.size > 0)
        join_prelude(repro);
    TriageResult result = {seen->bucket, .is_flaky = true};
    if (known_crash(&state->crashes, seen->bucket)->replays)
        return result;
    result.crash = *seen;
    *seen = (CrashRecord){0};
    result.crash.attempts = repro->runs;
    /* `raw.script` may point into the record, so it is not read from here on. */
    lift_program(&(Lifter){syntax_of(repro)}, &repro->joined, &result.crash.reproducer.script);
    return result;
}

/* If it returns true, it counts one more minimization of the bucket. */
static bool is_worth_reporting(const Repro *repro, ReportPolicy policy)
{
    if (policy == REPORT_ALWAYS)
        return true;
    KnownCrash *best = known_crash(&repro->triage->state->crashes, repro->bucket);
    uint32_t most = 0;
    if (!best->replays || (policy == REPORT_IF_PLAINER && !repro->took_prelude))
        most = UNCONFIRMED_MINIMIZATIONS_MAX;
    else if (policy == REPORT_IF_IMPROVABLE && !repro->took_prelude &&
             !crash_class_is_hidden(repro->crash.class))
        most = best->replays_on_stock ? MINIMIZATIONS_MAX : UNCONFIRMED_MINIMIZATIONS_MAX;
    if (best->minimizations >= most)
        return false;
    best->minimizations++;
    return true;
}

TriageResult triage_crash(Triage *triage, const RawCrash *raw, const TriageOptions *options)
{
    Repro repro = {triage, *raw};
    TriageResult result = {0};
    if (!reproduce(&repro, options)) {
        if (options->search != SEARCH_NONE)
            result = report_as_flaky(&repro);
    } else if (!is_worth_reporting(&repro, options->policy)) {
        result.bucket = repro.bucket;
    } else {
        minimize(&repro, options);
        confirm(&repro);
        result = report(&repro);
    }
    result.took_prelude = repro.took_prelude;
    crash_record_free(&repro.crash);
    program_free(&repro.joined);
    buffer_free(&repro.joined_script);
    return result;
}
