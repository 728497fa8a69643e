#include "worker/retarget/retest.h"

#include <ctype.h>

#include "common/containers.h"
#include "common/files.h"
#include "proto/crash.h"
#include "proto/doubt.h"
#include "worker/oracle/oracle.h"
#include "worker/triage/compare.h"
#include "worker/triage/renamed.h"

enum { EXCEPTION_SHOWN_MAX = 200 };

static const TriageOptions RETEST = {{.tries = 3, .milliseconds = 5000}};

static const Run *run_source(Runner *runner, Text source)
{
    Run *run = &runner->run;
    buffer_clear(&run->request.script);
    buffer_add_text(&run->request.script, source);
    run->request.flags = RUN_FRESH | RUN_EDGES;
    run->request.milliseconds = RUNNER_LONG_MILLISECONDS;
    buffer_clear(&run->request.query);
    runner_run(runner, run, 1);
    return run;
}

/* The innermost function must still exist, since a method that is gone raises as well, after the
 * same dispatch. */
static bool enters_native_call(const Build *build, const CrashRecord *old, const uint32_t *edges)
{
    const char *entry = crash_entry_function(build, old);
    char *path = string_format("%s/edges.tsv", build->folder);
    Buffer table = {0};
    Error missing;
    bool exists = false, is_entered = false;
    Text rest =
        entry && file_read(path, SIZE_MAX, &table, &missing) ? text_of_buffer(&table) : NO_TEXT;
    for (size_t edge = 0, next = 0; rest.size > 0; edge++) {
        Text function = text_split(&rest, '\n');
        text_split(&function, '\t');
        text_split(&function, '\t');
        bool is_reached = next < arrlenu(edges) && edges[next] == edge;
        next += is_reached;
        exists |= text_equals(function, text_of(old->frames[0]));
        is_entered |= is_reached && text_equals(function, text_of(entry));
    }
    buffer_free(&table);
    free(path);
    return exists && is_entered;
}

/* A minimized script ends with the statement that crashed. Text that stops inside a statement does
 * not parse. */
static bool skips_statements(Runner *runner, Text script, int raising_line)
{
    Text rest = script;
    for (int line = 0; line < raising_line; line++)
        text_split(&rest, '\n');
    script.size -= rest.size;
    while (rest.size > 0 && isspace((unsigned char)rest.bytes[0]))
        rest = text_after(rest, 1);
    if (raising_line == 0 || rest.size == 0)
        return false;
    Match match;
    const Run *run = run_source(runner, script);
    return language_classify(runner->language, text_of_buffer(&run->error), &match) != ERROR_SYNTAX;
}

/* False where there is no telling, as on a build without coverage by function. */
static bool reaches_fault(Runner *runner, const Build *build, const CrashRecord *old)
{
    Text script = text_of_buffer(&old->reproducer.script);
    const Run *run = run_source(runner, script);
    return run->outcome == OUTCOME_RAISED && enters_native_call(build, old, run->feedback.edges) &&
           !skips_statements(runner, script, run->line);
}

/* The site lists NAME@VERSION. Another interpreter may well share the target's mistake. */
static bool has_witness(const Build *build, const char *site)
{
    for (Text rest = text_of(site); rest.size > 0;) {
        Text witness = text_split(&rest, ','), name = text_split(&witness, '@');
        array_each (reference, build->references)
            if (text_equals(name, text_of((*reference)->target)))
                return true;
    }
    return false;
}

CrashRecord retest_crash(Triage *triage, Runner *runner, const CrashRecord *old, Buffer *doubt)
{
    RawCrash raw = {text_of_buffer(&old->reproducer.script), old->reproducer.options};
    CrashRecord now = triage_crash(triage, &raw, &RETEST).crash;
    Replayer *replayer = triage_replayer(triage);
    ReplayOptions options = replay_options(&raw.options, RETEST.budget.milliseconds);
    if (now.kind)
        return now;
    if (!replayer_can_run(replayer, options)) {
        buffer_printf(doubt, DOUBT_NOT_JUDGED ", since this build lacks the %s oracle",
                      run_options_oracle(&raw.options));
        return now;
    }
    if (replayer_was_blinded(replayer, options)) {
        buffer_printf(doubt, DOUBT_NOT_JUDGED ", since it hangs or dies under the %s oracle",
                      run_options_oracle(&raw.options));
        return now;
    }
    if (oracle_of(&raw.options) == &AGAINST_ORACLE) {
        if (!has_witness(replayer_build(replayer), run_options_site(&raw.options))) {
            buffer_printf(doubt, DOUBT_NOT_JUDGED ", since it was found against %s",
                          run_options_site(&raw.options));
            return now;
        }
        /* To raise is then the right result. */
        if (comparer_last_match(replayer_comparer(replayer)) == MATCH_SAME)
            return now;
    }
    now = triage_renamed(triage, old, NULL, &RETEST);
    if (now.kind)
        return now;
    /* An oracle's last run may have raised because it was made to. */
    options.variant = VARIANT_SANITIZED;
    const Run *run = oracle_of(&raw.options) == &CRASH_ORACLE
                         ? replayer_last_run(replayer, VARIANT_SANITIZED)
                         : replayer_execute(replayer, raw.script, options, (Experiment){0});
    if (run->outcome == OUTCOME_RETURNED)
        return now;
    Text exception = text_of_buffer(&run->error);
    exception = text_split(&exception, '\n');
    if (run->outcome != OUTCOME_RAISED)
        buffer_add_string(doubt, "exits, and was not seen to reach the faulty call");
    else if (!reaches_fault(runner, replayer_build(replayer), old))
        buffer_printf(doubt, "raises, and was not seen to reach the faulty call: %.*s",
                      (int)MIN(exception.size, EXCEPTION_SHOWN_MAX), exception.bytes);
    return now;
}
