#include "worker/triage/triage.h"

#include "common/clock.h"
#include "common/containers.h"
#include "common/hash.h"
#include "worker/triage/compare.h"

enum {
    ATTEMPTS = 3,
    /* The stock binary has to start up within its time, on a machine that may be busy. */
    STOCK_MILLISECONDS_MIN = 10 * 1000,
    /* A candidate that takes much longer than the script it came from has turned into a hang. */
    CANDIDATE_TIMES = 3,
    CANDIDATE_MILLISECONDS_MIN = 100,
};

static Manner usual_manner(const Inquest *inquest, VariantId binary)
{
    uint32_t milliseconds = inquest->patience.milliseconds;
    if (binary == VARIANT_STOCK && inquest->crash.class != CRASH_TIMEOUT)
        milliseconds = MAX(milliseconds, STOCK_MILLISECONDS_MIN);
    return (Manner){binary, milliseconds};
}

static bool run(Inquest *inquest, VariantId binary, Text script, CrashRecord *crash)
{
    return replayer_run(inquest->replayer, script, usual_manner(inquest, binary), crash);
}

static Text script_of(const Inquest *inquest)
{
    return text_of_buffer(&inquest->crash.reproducer.script);
}

/* Returns whether the stock binary crashes as well, and if so the bucket that both make. */
static bool try_stock(Inquest *inquest, Text script, const CrashRecord *crash, uint64_t *bucket)
{
    const Build *build = replayer_build(inquest->replayer);
    CrashRecord stock;
    bool crashes =
        run(inquest, VARIANT_STOCK, script, &stock) && crash_is_confirmed_by(build, crash, &stock);
    bool prevails = crashes && crash_goes_by_stock(build, crash, &stock);
    *bucket = prevails ? stock.bucket : crash->bucket;
    crash_record_free(&stock);
    return crashes;
}

static void consult_stock(Inquest *inquest)
{
    if (inquest->has_tried_stock || inquest->judge == VARIANT_STOCK)
        return;
    inquest->crashes_stock =
        try_stock(inquest, script_of(inquest), &inquest->crash, &inquest->bucket);
    inquest->has_tried_stock = true;
}

/* Keeps the first crash, unless it is a hidden one and this is not. */
static void examine(Inquest *inquest, VariantId binary, Text script)
{
    CrashRecord crash;
    bool crashes = run(inquest, binary, script, &crash);
    Run last = *replayer_last_run(inquest->replayer, binary);
    inquest->tries += last.outcome != OUTCOME_LOST;
    if (last.outcome == OUTCOME_TIMED_OUT && inquest->patience.has_filled_memory) {
        last.outcome = OUTCOME_OUT_OF_MEMORY;
        crash_record_free(&crash);
        crashes = replayer_read(inquest->replayer, &last, &crash);
    }
    if (!crashes || (inquest->crash.kind && crash_class_is_hidden(crash.class))) {
        crash_record_free(&crash);
        return;
    }
    crash_record_free(&inquest->crash);
    inquest->crash = crash;
    inquest->bucket = crash.bucket;
    inquest->judge = binary;
    buffer_add_text(&inquest->crash.reproducer.script, script);
}

bool inquest_open(Inquest *inquest, Replayer *replayer, Text script, Patience patience)
{
    *inquest = (Inquest){replayer, patience};
    const CrashRecord *crash = &inquest->crash;
    for (uint32_t i = 0; i < patience.tries && !crash->kind; i++)
        examine(inquest, VARIANT_SANITIZED, script);
    if (patience.tries > 1 &&
        (!crash->kind || (crash_class_is_hidden(crash->class) && !crash_is_limit(crash))))
        examine(inquest, VARIANT_STOCK, script);
    if (crash->kind && crash->class == CRASH_ASSERTION)
        consult_stock(inquest);
    return crash->kind != NULL;
}

void inquest_abandon(Inquest *inquest)
{
    crash_record_free(&inquest->crash);
}

static bool holds_on_stock(Inquest *inquest, Text script, const CrashRecord *crash)
{
    uint64_t bucket;
    return try_stock(inquest, script, crash, &bucket) && bucket == inquest->bucket;
}

static bool adopt(Inquest *inquest, Text script, Manner manner)
{
    CrashRecord crash;
    bool crashes = replayer_run(inquest->replayer, script, manner, &crash);
    if (!crashes || crash.bucket != inquest->crash.bucket ||
        (inquest->is_strict && !holds_on_stock(inquest, script, &crash))) {
        crash_record_free(&crash);
        return false;
    }
    buffer_add_text(&crash.reproducer.script, script);
    crash_record_free(&inquest->crash);
    inquest->crash = crash;
    return true;
}

bool inquest_restate(Inquest *inquest, Text script)
{
    return adopt(inquest, script, usual_manner(inquest, inquest->judge));
}

bool inquest_is_over(const Inquest *inquest)
{
    return clock_microseconds() >= inquest->deadline || replayer_is_hurried(inquest->replayer);
}

bool inquest_try(Inquest *inquest, Text script)
{
    typeof(*inquest->rejected) candidate = {hash_bytes(script.bytes, script.size)};
    if (inquest_is_over(inquest) || hmgeti(inquest->rejected, candidate.key) >= 0)
        return false;
    if (adopt(inquest, script, inquest->for_candidates))
        return true;
    hmputs(inquest->rejected, candidate);
    return false;
}

/* Finds the cheapest manner in which the script still shows its crash. */
static void prepare_candidates(Inquest *inquest, Text script)
{
    Manner *manner = &inquest->for_candidates;
    *manner = usual_manner(inquest, inquest->judge);
    if (inquest->judge == VARIANT_STOCK)
        return;
    uint64_t start = clock_microseconds();
    manner->skips_shutdown = true;
    manner->skips_shutdown = adopt(inquest, script, *manner);
    uint64_t limit = CANDIDATE_TIMES * (clock_microseconds() - start) / 1000;
    manner->milliseconds =
        (uint32_t)MIN(MAX(limit, CANDIDATE_MILLISECONDS_MIN), manner->milliseconds);
}

static void run_reducer(Inquest *inquest, Reducer *reducer, void *context)
{
    inquest->deadline = clock_microseconds() + inquest->patience.seconds * UINT64_C(1000000);
    reducer(inquest, context);
    hmfree(inquest->rejected);
}

/* A run of the stock binary costs many of the sanitized one, and most reductions hold on both. */
void inquest_reduce(Inquest *inquest, Reducer *reducer, void *context)
{
    if (crash_is_limit(&inquest->crash))
        return;
    consult_stock(inquest);
    Buffer original = {0};
    buffer_add_text(&original, script_of(inquest));
    prepare_candidates(inquest, text_of_buffer(&original));
    run_reducer(inquest, reducer, context);
    bool has_changed = !text_equals(text_of_buffer(&original), script_of(inquest));
    if (has_changed && inquest->crashes_stock &&
        !holds_on_stock(inquest, script_of(inquest), &inquest->crash)) {
        if (!inquest_restate(inquest, text_of_buffer(&original))) {
            buffer_clear(&inquest->crash.reproducer.script);
            buffer_add_text(&inquest->crash.reproducer.script, text_of_buffer(&original));
        }
        inquest->is_strict = true;
        run_reducer(inquest, reducer, context);
    }
    buffer_free(&original);
}

/* Counts into the inquest's record. `first` gets the first crash that confirms it, if any. */
static void replay(Inquest *inquest, VariantId binary, CrashRecord *first)
{
    CrashRecord *crash = &inquest->crash;
    uint32_t wanted = crash_is_limit(crash) ? 1 : ATTEMPTS;
    crash->reproduced = crash->attempts = 0;
    while (crash->attempts < wanted) {
        CrashRecord again;
        bool crashes = run(inquest, binary, script_of(inquest), &again);
        if (replayer_last_run(inquest->replayer, binary)->outcome == OUTCOME_LOST)
            return;
        bool confirms =
            crashes && crash_is_confirmed_by(replayer_build(inquest->replayer), crash, &again);
        crash->attempts++;
        crash->reproduced += confirms;
        if ((crashes && crash_is_limit(&again)) || replayer_is_hurried(inquest->replayer))
            wanted = 1;
        if (confirms && !first->kind)
            *first = again;
        else
            crash_record_free(&again);
    }
}

CrashRecord inquest_close(Inquest *inquest)
{
    const Build *build = replayer_build(inquest->replayer);
    CrashRecord *crash = &inquest->crash;
    CrashRecord shown = {0};
    replay(inquest, VARIANT_STOCK, &shown);
    bool stock_is_known = crash->attempts > 0;
    if (shown.kind) {
        crash_merge_stock(build, crash, &shown);
        if (strcmp(crash->kind, "fatal-error") == 0)
            arrput(crash->needs, string_copy("a look at its output: it exits with no signal"));
    } else if (inquest->judge != VARIANT_STOCK) {
        replay(inquest, VARIANT_SANITIZED, &shown);
        if (stock_is_known && (crash->reproduced > 0 || crash->attempts == 0))
            crash_name_needs(build, crash);
        else if (!stock_is_known && !inquest->crashes_stock)
            arrput(crash->needs, string_copy("unknown: it was not tried on a stock build"));
    }
    /* It did crash when the inquest ran it, which is all that a stop left time for. */
    if (crash->attempts == 0)
        crash->reproduced = crash->attempts = 1;
    crash_record_free(&shown);
    return *crash;
}
