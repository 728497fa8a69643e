/* The parts of a check that try the binaries: how they start, count edges, hang and crash. */
#include <inttypes.h>

#include "worker/check/internal.h"
#include "worker/report/report.h"
#include "worker/target/extension.h"

enum { HANG_MILLISECONDS = 200, ABORT_AFTER_MILLISECONDS = 1000 };

static Verdict blame(Check *check, VariantId variant, const char *expected)
{
    buffer_clear(&check->said);
    check_say(check, VERDICT_FAILED, "the %s binary should %s, but ", variant_name(variant),
              expected);
    return check_say_outcome(check, VERDICT_FAILED, &check->runners[variant]);
}

static bool runs_a_statement(Check *check, VariantId variant)
{
    check_start_program(check);
    const Run *run = runner_try(&check->runners[variant], &check->program, 0);
    if (!variant_has_driver(variant))
        return run->outcome == OUTCOME_EXITED && run->code == 0;
    return run->outcome == OUTCOME_RETURNED;
}

Verdict check_variant_starts(Check *check, VariantId variant)
{
    return runs_a_statement(check, variant)
               ? VERDICT_OK
               : blame(check, variant, "run a script that defines an integer");
}

Verdict check_start(Check *check)
{
    for (VariantId variant = 0; variant < REQUIRED_VARIANT_COUNT; variant++)
        if (check_variant_starts(check, variant) == VERDICT_FAILED)
            return VERDICT_FAILED;
    return check_say(check, VERDICT_OK, "each variant runs a script in the sandbox");
}

Verdict check_coverage(Check *check)
{
    Runner *runner = &check->runners[VARIANT_FAST];
    uint32_t total = executor_edge_count(runner->executor);
    if (total == 0)
        return check_say(check, VERDICT_NOTE, "none: types and signatures alone guide the fuzzer");
    AUTO_FREE char *extension = extension_find(check->build->folder);
    if (extension)
        return check_say(check, VERDICT_OK, "%" PRIu32 " edges, all in %s", total,
                         basename(extension));
    check_start_program(check);
    const Run *run = runner_try(runner, &check->program, RUN_EDGES);
    size_t first = arrlenu(run->feedback.edges);
    array_each (edge, run->feedback.edges)
        executor_mark_seen(runner->executor, *edge);

    builder_add(&check->builder, OP_STRING, text_of("a\n"), NULL, 0);
    builder_add(&check->builder, OP_NIL, NO_TEXT, NULL, 0);
    run = runner_try(runner, &check->program, RUN_EDGES);
    size_t more = 0;
    array_each (edge, run->feedback.edges)
        more += !executor_has_seen(runner->executor, *edge);
    return check_say(check, first > 0 && more > 0 ? VERDICT_OK : VERDICT_FAILED,
                     "a script reaches %zu of %" PRIu32 " edges, and a longer one %zu more", first,
                     total, more);
}

Verdict check_hang(Check *check)
{
    Text endless = check->language.endless;
    if (endless.size == 0)
        return check_say(check, VERDICT_NOTE, "not tried: [language] has no 'endless'");
    for (VariantId variant = 0; variant < REQUIRED_VARIANT_COUNT; variant++) {
        if (!variant_has_driver(variant))
            continue;
        const Run *run =
            check_run_source(&check->runners[variant], endless, RUN_FRESH, HANG_MILLISECONDS);
        if (run->outcome != OUTCOME_TIMED_OUT)
            return blame(check, variant, "run out of time on the 'endless' statement");
        if (!runs_a_statement(check, variant))
            return blame(check, variant, "run a script after a hang");
    }
    return check_say(check, VERDICT_OK,
                     "an endless loop runs out of time, and the next script runs");
}

/* Without a driver to fault, the stock binary is aborted in an endless loop. */
static bool crashes_on_request(Check *check, VariantId variant, ReportReader *reader)
{
    Runner *runner = &check->runners[variant];
    check_start_program(check);
    const Run *run =
        !variant_has_driver(variant)
            ? check_run_source(runner, check->language.endless, RUN_FAULT, ABORT_AFTER_MILLISECONDS)
            : runner_try(runner, &check->program, RUN_FAULT);
    Ending ending;
    Record record = {RECORD_CRASH, .crash = {0}};
    const CrashRecord *crash = &record.crash;
    bool ok = run_ending(run, &ending) && ending.kind != ENDING_TIMEOUT &&
              report_read(reader, &ending, &record.crash) &&
              (variant != VARIANT_SANITIZED || arrlen(crash->stack) > 0);
    if (ok)
        check_say(check, VERDICT_OK, "%s%s in %s", check->said.size > 0 ? ", " : "read as ",
                  crash->kind, variant_name(variant));
    record_free(&record);
    return ok;
}

static bool can_be_made_to_crash(const Check *check, VariantId variant)
{
    return variant_has_driver(variant) ? protocol_has_runtime(check->build->protocol)
                                       : check->language.endless.size > 0;
}

Verdict check_crash(Check *check)
{
    ReportReader *reader = report_reader_new(check->build);
    VariantId variant = 0;
    while (variant < REQUIRED_VARIANT_COUNT &&
           (!can_be_made_to_crash(check, variant) || crashes_on_request(check, variant, reader)))
        variant++;
    report_reader_free(reader);
    if (variant < REQUIRED_VARIANT_COUNT)
        return blame(check, variant,
                     variant == VARIANT_SANITIZED ? "crash with ASan's report" : "crash");
    if (check->said.size == 0)
        return check_say(check, VERDICT_NOTE, "not tried: [language] has no 'endless'");
    return VERDICT_OK;
}
