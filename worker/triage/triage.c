/* The four steps come in turn, and triage_crash() at the end puts them together. */
#include "worker/triage/triage.h"

#include "common/hash.h"
#include "common/strlist.h"
#include "proto/crash.h"
#include "worker/program/verbatim.h"
#include "worker/triage/compare.h"
#include "worker/triage/minimize.h"
#include "worker/triage/repro.h"
#include "worker/triage/write_up.h"

enum {
    CONFIRMING_RUNS = 3,
    /* Of one bucket in one thread; and of one that does not yet replay on the stock variant. */
    MINIMIZATIONS_MAX = 2,
    UNCONFIRMED_MINIMIZATIONS_MAX = 6,
};

static const ReproBudget SLOW_BUDGET = {.tries = 1, .milliseconds = 5000};

Triage *triage_new(const Build *build, FuzzState *state, const atomic_bool *stop)
{
    Triage *triage = allocate(sizeof *triage);
    *triage = (Triage){build, state, replayer_new(build, stop)};
    triage->abort_judge = (AbortJudge){state, triage->replayer};
    if (state)
        triage->history_search = history_search_new(triage->replayer, &state->language);
    return triage;
}

void triage_free(Triage *triage)
{
    if (!triage)
        return;
    history_search_free(triage->history_search);
    abort_judge_free(&triage->abort_judge);
    need_trials_free(triage->need_trials);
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

/* 1. Reproduce: find a script that crashes a fresh interpreter. */

/* Keeps the first crash, unless it is of a hidden class and this one is not. */
static void try_variant(Repro *repro, VariantId variant)
{
    Replayer *replayer = repro->triage->replayer;
    CrashRecord crash;
    bool crashes = repro_run(repro, variant, repro->raw.script, &crash);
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
    repro_adopt(repro, &crash, repro->raw.script);
    repro->bucket = repro->crash.bucket;
    repro->variant = variant;
}

static bool try_script(Repro *repro, ReproBudget budget)
{
    CrashRecord *crash = &repro->crash;
    const CrashRecord *seen = repro->raw.seen;
    VariantId first = replay_options(&repro->raw.options, 0).variant;
    bool stock_first = first == VARIANT_STOCK;
    repro->budget = budget;
    for (uint32_t i = 0; i < budget.tries && !crash->kind; i++)
        try_variant(repro, first);
    if (budget.tries > 1 && repro_is_plain(repro) &&
        (!crash->kind || (crash_class_is_hidden(crash->class) && !crash_is_limit(crash))))
        try_variant(repro, stock_first ? VARIANT_SANITIZED : VARIANT_STOCK);
    /* Being stopped at a limit does not explain a crash of another sort. */
    repro->was_cut_short = seen && !crash_is_limit(seen) && crash_is_limit(crash) && !crash->stack;
    if (repro->was_cut_short)
        crash_record_free(crash);
    if (crash->kind && crash->class == CRASH_ASSERTION)
        repro_try_stock_once(repro);
    return crash->kind != NULL;
}

static bool try_joined(Repro *repro, ReproBudget budget)
{
    RawCrash alone = repro->raw;
    lift_program(&(Lifter){repro_syntax(repro)}, &repro->joined, &repro->joined_script);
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

/* Keeps the crash and its options unless the oracle sees one of the class. */
static void prefer_oracle(Repro *repro, const Oracle *oracle, CrashClass class)
{
    RunOptions options = {.oracle = (char *)oracle->name};
    CrashRecord crash = {0};
    if (oracle_is_ready(oracle, repro->triage->build) &&
        replayer_run(repro->triage->replayer, repro->raw.script,
                     replay_options(&options, repro->budget.milliseconds), &crash) &&
        crash.class == class) {
        repro_adopt(repro, &crash, repro->raw.script);
        repro->raw.options = options;
        repro->raw.fault_hash = 0;
        repro->bucket = repro->crash.bucket;
        repro->variant = VARIANT_SANITIZED;
        repro->crashes_stock = false;
    } else {
        crash_record_free(&crash);
    }
}

/* An assertion at shutdown is the same for every leak, and tells nothing of where it is. */
static bool may_be_leak(Repro *repro)
{
    if (repro->crash.class == CRASH_LEAK)
        return oracle_of(&repro->raw.options) != &LEAK_ORACLE;
    ReplayOptions options = repro_options(repro, VARIANT_SANITIZED);
    options.skips_shutdown = true;
    return repro->crash.class == CRASH_ASSERTION && repro->variant == VARIANT_SANITIZED &&
           replayer_execute(repro->triage->replayer, repro->raw.script, options, (Experiment){0})
                   ->outcome <= OUTCOME_RAISED;
}

static bool reproduce(Repro *repro, const TriageOptions *options)
{
    const RawCrash *raw = &repro->raw;
    ReproBudget budget = options->budget;
    if (try_script(repro, budget)) {
        if (may_be_leak(repro))
            prefer_oracle(repro, &LEAK_ORACLE, CRASH_LEAK);
        if (!repro_is_plain(repro) && repro->crash.class != CRASH_LEAK)
            prefer_oracle(repro, &CRASH_ORACLE, repro->crash.class);
        return true;
    }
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

/* 2. Minimize: minimize_crash(), in minimize.c, makes the script short and keeps its bucket. */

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
        bool crashes = repro_run(repro, variant, repro_script(repro), &again);
        if (replayer_last_run(replayer, variant)->outcome == OUTCOME_LOST)
            return;
        bool confirms =
            crashes && (variant != repro->variant && variant == VARIANT_STOCK
                            ? crash_is_confirmed_on_stock(crash, &again)
                            : crash_is_confirmed_by(repro->triage->build, crash, &again));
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
    count_replays(repro, repro_is_plain(repro) ? VARIANT_STOCK : repro->variant, &confirming);
    bool stock_is_known = crash->attempts > 0;
    if (!repro_is_plain(repro)) {
        find_needs(repro);
    } else if (confirming.kind) {
        crash_merge_stock(build, crash, &confirming);
        if (strcmp(crash->kind, "fatal-error") == 0)
            arrput(crash->needs, string_copy("a look at its output: it exits with no signal"));
    } else if (repro->variant != VARIANT_STOCK) {
        count_replays(repro, VARIANT_SANITIZED, &confirming);
        if (stock_is_known && (crash->reproduced > 0 || crash->attempts == 0))
            find_needs(repro);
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
    const RunOptions *options = &repro->raw.options;
    result.crash.reproducer.options = run_options_make(
        variant_name(repro->variant), run_options_oracle(options), run_options_site(options));
    crash_write_up(repro->triage->build, &result.crash);
    repro->crash = (CrashRecord){0};
    return result;
}

/* A crash without a stack goes by the last call of its program, if there is one. */
static void blame_last_call(Model *model, const Program *program, CrashRecord *crash)
{
    for (Variable at = program_length(program); at-- > 0 && !crash->frames;) {
        const Attribute *call = model_attribute_at(model, program, at);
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
    bool repeats = minimize_crash_on_fast(repro, &repro->joined);
    blame_last_call(state->model, &repro->joined, seen);
    if (!repeats && repro->raw.query.size > 0)
        join_prelude(repro);
    TriageResult result = {seen->bucket, .is_flaky = true};
    if (known_crash(&state->crashes, seen->bucket)->replays)
        return result;
    result.crash = *seen;
    *seen = (CrashRecord){0};
    result.crash.attempts = repro->runs;
    /* `raw.script` may point into the record, so it is not read from here on. */
    lift_program(&(Lifter){repro_syntax(repro)}, &repro->joined, &result.crash.reproducer.script);
    crash_write_up(repro->triage->build, &result.crash);
    return result;
}

/* It counts the minimizations that it allows against the bucket's limit. */
static bool is_worth_reporting(const Repro *repro, const TriageOptions *options)
{
    ReportPolicy policy = options->policy;
    if (policy == REPORT_ALWAYS)
        return true;
    KnownCrash *best = known_crash(&repro->triage->state->crashes, repro->bucket);
    /* Crashes of a known cause could use up any number of tries, and then hide the function's own
     * bug for good. The share of spare time is the limit for these. */
    if (best->is_borrowed && policy == REPORT_IF_IMPROVABLE && !repro->took_prelude)
        return true;
    uint32_t most = 0;
    if (!best->replays || (best->is_borrowed && options->may_have_own_cause) ||
        (policy == REPORT_IF_PLAINER && !repro->took_prelude))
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
    } else if (repro_is_plain(&repro) && abort_judge_excuses(&triage->abort_judge, &repro.crash)) {
        result = report(&repro);
    } else if (!is_worth_reporting(&repro, options)) {
        result.bucket = repro.bucket;
    } else {
        minimize_crash(&repro, options);
        confirm(&repro);
        result = report(&repro);
        if (options->keeps_program)
            program_swap(&result.minimized, &repro.minimized);
    }
    result.took_prelude = repro.took_prelude;
    crash_record_free(&repro.crash);
    program_free(&repro.joined);
    program_free(&repro.minimized);
    buffer_free(&repro.joined_script);
    return result;
}

TriageResult *triage_suspect(Triage *triage, const Oracle *oracle, const RawCrash *raw,
                             const TriageOptions *options)
{
    TriageResult *results = NULL;
    RawCrash sited = *raw;
    sited.options.variant = (char *)variant_name(oracle->replaying_variant);
    sited.options.oracle = (char *)oracle->name;
    AUTO_STRINGS char **sites =
        oracle_find_sites(oracle, triage->replayer, raw->script,
                          replay_options(&sited.options, options->budget.milliseconds));
    array_each (site, sites) {
        sited.options.site = *site;
        TriageResult result = triage_crash(triage, &sited, options);
        if (result.bucket)
            arrput(results, result);
    }
    return results;
}
