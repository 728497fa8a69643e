#include "worker/triage/repro.h"

#include "common/clock.h"
#include "worker/triage/compare.h"

/* The stock variant has to start up within its time, on a machine that may be busy. Once it is
 * known how long that takes, a script that hangs there gets less. */
enum { STOCK_MILLISECONDS_MIN = 1500, STOCK_MILLISECONDS_MAX = 10 * 1000, STOCK_SLOWDOWN_MAX = 8 };
enum { STOCK_TIME_INERTIA = 8 };

const Syntax *repro_syntax(const Repro *repro)
{
    return &repro->triage->state->language.syntax;
}

Text repro_script(const Repro *repro)
{
    return text_of_buffer(&repro->crash.reproducer.script);
}

static uint32_t stock_time_limit(const Triage *triage)
{
    uint64_t limit =
        STOCK_MILLISECONDS_MIN + STOCK_SLOWDOWN_MAX * triage->stock_microseconds / 1000;
    return triage->stock_microseconds ? (uint32_t)MIN(limit, STOCK_MILLISECONDS_MAX)
                                      : STOCK_MILLISECONDS_MAX;
}

ReplayOptions repro_options(const Repro *repro, VariantId variant)
{
    uint32_t milliseconds = repro->budget.milliseconds;
    if (variant == VARIANT_STOCK && repro->crash.class != CRASH_TIMEOUT)
        milliseconds = MAX(milliseconds, stock_time_limit(repro->triage));
    return (ReplayOptions){variant, milliseconds, .run = repro->raw.options};
}

bool repro_is_plain(const Repro *repro)
{
    return oracle_of(&repro->raw.options) == &CRASH_ORACLE;
}

bool repro_run(Repro *repro, VariantId variant, Text script, CrashRecord *crash)
{
    Triage *triage = repro->triage;
    uint64_t start = clock_microseconds(), usual = triage->stock_microseconds;
    bool crashes = replayer_run(triage->replayer, script, repro_options(repro, variant), crash);
    Outcome outcome = replayer_last_run(triage->replayer, variant)->outcome;
    /* A user's own script may well be slow. */
    if (variant == VARIANT_STOCK && triage->state && outcome != OUTCOME_TIMED_OUT &&
        outcome != OUTCOME_LOST)
        triage->stock_microseconds =
            MAX(clock_microseconds() - start, usual - usual / STOCK_TIME_INERTIA);
    return crashes;
}

void repro_adopt(Repro *repro, CrashRecord *crash, Text script)
{
    crash_record_free(&repro->crash);
    repro->crash = *crash;
    if (repro->crash.reproducer.script.size == 0)
        buffer_add_text(&repro->crash.reproducer.script, script);
}

bool repro_run_on_stock(Repro *repro, Text script, const CrashRecord *crash, uint64_t *bucket)
{
    const Build *build = repro->triage->build;
    CrashRecord stock;
    bool crashes = repro_run(repro, VARIANT_STOCK, script, &stock) &&
                   (repro->is_shortened ? crash_is_confirmed_on_stock(crash, &stock)
                                        : crash_is_confirmed_by(build, crash, &stock));
    *bucket = crashes && crash_goes_by_stock(build, crash, &stock) ? stock.bucket : crash->bucket;
    crash_record_free(&stock);
    return crashes;
}

void repro_try_stock_once(Repro *repro)
{
    if (!repro->has_tried_stock && repro->variant != VARIANT_STOCK && repro_is_plain(repro))
        repro->crashes_stock =
            repro_run_on_stock(repro, repro_script(repro), &repro->crash, &repro->bucket);
    repro->has_tried_stock = true;
}
