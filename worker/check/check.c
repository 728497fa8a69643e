#include <stdarg.h>
#include <stdio.h>

#include "worker/check/internal.h"
#include "worker/target/target.h"

enum { QUOTED_MAX = 200 };

Verdict check_say(Check *check, Verdict verdict, const char *format, ...)
{
    char text[sizeof(Error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    buffer_add_string(&check->said, text);
    return verdict;
}

Verdict check_say_outcome(Check *check, Verdict verdict, const Runner *runner)
{
    static const char *const outcomes[] = {
        [OUTCOME_RETURNED] = "it ran to its end",
        [OUTCOME_RAISED] = "it raised",
        [OUTCOME_TIMED_OUT] = "it ran out of time",
        [OUTCOME_OUT_OF_MEMORY] = "it ran out of memory",
        [OUTCOME_HEAP_DAMAGED] = "it damaged the heap",
        [OUTCOME_EXITED] = "it exited with status",
        [OUTCOME_SIGNALLED] = "it ended with signal",
        [OUTCOME_LOST] = "its sandbox died",
    };
    if (runner->has_failed)
        return check_say(check, verdict, "%s", runner->error.message);
    const Run *run = &runner->run;
    Text error = text_of_buffer(&run->error);
    Text line = text_split(&error, '\n');
    /* What comes with a script that returned is the error of its query. */
    if (run->outcome != OUTCOME_RETURNED || line.size == 0)
        check_say(check, verdict, "%s", outcomes[run->outcome]);
    else
        check_say(check, verdict, "it raised");
    if (run->outcome == OUTCOME_EXITED || run->outcome == OUTCOME_SIGNALLED)
        check_say(check, verdict, " %d", run->code);
    if (line.size > 0)
        check_say(check, verdict, ": %.*s", (int)MIN(line.size, QUOTED_MAX), line.bytes);
    return verdict;
}

void check_start_program(Check *check)
{
    builder_start(&check->builder, &check->program);
    builder_add(&check->builder, OP_INTEGER, text_of("1"), NULL, 0);
}

const Run *check_run_source(Runner *runner, Text source, unsigned flags, uint32_t milliseconds)
{
    runner_write(runner, &runner->run, &(Program){0}, flags);
    buffer_add_text(&runner->run.request.script, source);
    buffer_add_byte(&runner->run.request.script, '\n');
    runner->run.request.milliseconds = milliseconds;
    runner_run(runner, &runner->run, 1);
    return &runner->run;
}

static Verdict check_language(Check *check)
{
    Language *language = &check->language;
    Error error;
    char *dialect = target_dialect(check->build->target);
    bool is_read = language_read_with_dialect(language, check->language_folder, dialect, &error);
    free(dialect);
    if (!is_read)
        return check_say(check, VERDICT_FAILED, "%s", error.message);
    check->model = model_new(language, check->build->deny);
    for (VariantId variant = 0; variant < REQUIRED_VARIANT_COUNT; variant++)
        runner_open(&check->runners[variant], check->build, language, variant, NULL);
    array_each (path, language->paths)
        check_say(check, VERDICT_OK, path == language->paths ? "read %s" : "\nand %s", *path);
    return VERDICT_OK;
}

static void check_free(Check *check)
{
    if (check->model) {
        for (VariantId variant = 0; variant < REQUIRED_VARIANT_COUNT; variant++)
            runner_close(&check->runners[variant]);
        model_free(check->model);
        language_free(&check->language);
    }
    arrfree(check->literals);
    builder_free(&check->builder);
    program_free(&check->program);
    buffer_free(&check->said);
    free(check);
}

static const struct {
    const char *name;
    Part *try;
    Part *rests_on; /* an earlier one */
} parts[] = {
    {"language", check_language},
    {"start", check_start, check_language},
    {"prelude", check_prelude, check_start},
    {"syntax", check_syntax, check_prelude},
    {"coverage", check_coverage, check_start},
    {"reflection", check_reflection, check_syntax},
    {"error line", check_error_line, check_reflection},
    {"type error", check_type_error, check_reflection},
    {"hang", check_hang, check_start},
    {"crash", check_crash, check_start},
};

static bool can_try(size_t part, const bool *has_passed)
{
    for (size_t earlier = 0; earlier < part; earlier++)
        if (parts[earlier].try == parts[part].rests_on)
            return has_passed[earlier];
    return true;
}

bool check_build(const Build *build, const char *language_folder, VerdictSink *sink, Error *error)
{
    Check *check = allocate(sizeof *check);
    check->build = build;
    check->language_folder = language_folder;
    bool has_passed[COUNT_OF(parts)] = {0};
    Buffer failed = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!can_try(i, has_passed))
            continue;
        buffer_clear(&check->said);
        Verdict verdict = parts[i].try(check);
        sink(parts[i].name, verdict, buffer_string(&check->said));
        has_passed[i] = verdict != VERDICT_FAILED;
        if (!has_passed[i])
            buffer_printf(&failed, "%s%s", failed.size > 0 ? ", " : "", parts[i].name);
    }
    bool ok =
        failed.size == 0 || fail(error, "%s failed its check: %s", build->target, failed.data);
    buffer_free(&failed);
    check_free(check);
    return ok;
}

bool check_fast_variant(const Build *build, const char *language_folder, Error *error)
{
    Check *check = allocate(sizeof *check);
    check->build = build;
    check->language_folder = language_folder;
    bool ok = (check_language(check) != VERDICT_FAILED &&
               check_variant_starts(check, VARIANT_FAST) != VERDICT_FAILED) ||
              fail(error, "%s", buffer_string(&check->said));
    check_free(check);
    return ok;
}
