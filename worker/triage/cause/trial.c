#include "worker/triage/cause/trial.h"

#include "common/clock.h"
#include "common/strlist.h"
#include "worker/program/program.h"
#include "worker/program/template.h"

enum {
    TRIAL_SECONDS = 10,
    FAST_MILLISECONDS = 100,
    QUERY_MILLISECONDS = 2000,
    REPLAY_MILLISECONDS = 2000,
    /* Every line costs a few runs. A minimized script is far shorter. */
    LINES_MAX = 100,
    SCRIPT_SIZE_MAX = 16 * 1024,
};

static const char VARIABLE_NAME[] = "examined";

static bool may_run(Trial *trial)
{
    trial->is_cut_short |=
        clock_microseconds() >= trial->deadline || replayer_is_hurried(trial->replayer);
    return !trial->is_cut_short;
}

static const Run *execute(Trial *trial)
{
    Run *run = &trial->run;
    Error met_again_by_its_owner;
    run_reset(run);
    run->request.flags = RUN_FRESH | RUN_NO_EDGES;
    run->request.milliseconds =
        run->request.query.size > 0 ? QUERY_MILLISECONDS : FAST_MILLISECONDS;
    trial->is_cut_short =
        !may_run(trial) || !executor_run(trial->fast, run, 1, &met_again_by_its_owner);
    trial->execs += run->outcome != OUTCOME_LOST;
    return run;
}

const Run *trial_run(Trial *trial, Text script, Text more)
{
    buffer_set_text(&trial->run.request.script, script);
    buffer_add_text(&trial->run.request.script, more);
    buffer_clear(&trial->run.request.query);
    return execute(trial);
}

bool trial_has_syntax_error(const Trial *trial, const Run *run)
{
    Match match;
    return run->outcome == OUTCOME_RAISED &&
           language_classify(trial->language, text_of_buffer(&run->error), &match) == ERROR_SYNTAX;
}

static bool replay(Trial *trial, Text script, Text more, CrashRecord *crash)
{
    AUTO_BUFFER Buffer whole = {0};
    buffer_add_text(&whole, script);
    buffer_add_text(&whole, more);
    *crash = (CrashRecord){0};
    return may_run(trial) &&
           replayer_run(trial->replayer, text_of_buffer(&whole),
                        replay_options(&trial->crash->reproducer.options, REPLAY_MILLISECONDS),
                        crash);
}

uint64_t trial_bucket(Trial *trial, Text script, Text more)
{
    CrashRecord crash;
    uint64_t bucket = replay(trial, script, more, &crash) ? crash.bucket : 0;
    crash_record_free(&crash);
    return bucket;
}

uint64_t trial_memory_site(Trial *trial)
{
    VariantId variant = replay_options(&trial->crash->reproducer.options, 0).variant;
    if (!trial_bucket(trial, trial->script, NO_TEXT))
        return 0;
    return report_read_memory_site(
        replayer_reader(trial->replayer),
        text_of_buffer(&replayer_last_run(trial->replayer, variant)->error));
}

Outcome trial_outcome(Trial *trial, Text script, Text more)
{
    const Run *run = trial_run(trial, script, more);
    if (trial_has_syntax_error(trial, run))
        return OUTCOME_EXITED;
    if (run->outcome <= OUTCOME_RAISED && !trial->shows_on_fast &&
        trial_bucket(trial, script, more))
        return OUTCOME_SIGNALLED;
    return run->outcome;
}

/* An earlier statement may trip an assertion that has nothing to do with the crash. */
static bool has_crashed_by(Trial *trial, Text prefix)
{
    CrashRecord crash;
    const CrashRecord *own = trial->crash;
    bool has = replay(trial, prefix, NO_TEXT, &crash) &&
               (!own->frames || strlist_contain(crash.stack, own->frames[0]));
    crash_record_free(&crash);
    return has;
}

/* The set-up is the longest run of statements that ends well. */
static bool find_last_statement(Trial *trial)
{
    AUTO_ARRAY Text *tails = source_tails(trial->script);
    for (size_t i = arrlenu(tails); i-- > 0 && !trial->is_cut_short;) {
        Text prefix = text_between(trial->script.bytes, tails[i].bytes);
        Outcome outcome = i > 0 ? trial_run(trial, prefix, NO_TEXT)->outcome : OUTCOME_RETURNED;
        if (outcome == OUTCOME_RAISED)
            continue;
        bool is_seen = trial->shows_on_fast && outcome == OUTCOME_RETURNED;
        if (i > 0 && !is_seen && has_crashed_by(trial, prefix)) {
            trial->script = prefix;
            continue;
        }
        trial->setup = prefix;
        trial->last = text_after(trial->script, prefix.size);
        return true;
    }
    return false;
}

bool trial_start(Trial *trial)
{
    trial->deadline = clock_microseconds() + (uint64_t)TRIAL_SECONDS * ONE_SECOND;
    trial->script = text_of_buffer(&trial->crash->reproducer.script);
    AUTO_ARRAY Text *lines = source_lines(trial->script);
    if (arrlen(lines) > LINES_MAX || trial->script.size > SCRIPT_SIZE_MAX)
        return false;
    Outcome outcome = trial_run(trial, trial->script, NO_TEXT)->outcome;
    trial->shows_on_fast = outcome == OUTCOME_SIGNALLED;
    return find_last_statement(trial);
}

void trial_end(Trial *trial)
{
    run_free(&trial->run);
}

static Buffer variable_name(const Trial *trial)
{
    Buffer name = {0};
    template_fill(&name, trial->language->syntax.glue[GLUE_VARIABLE],
                  (Filling){[PIECE_TEXT] = text_of(VARIABLE_NAME)});
    return name;
}

void trial_define(const Trial *trial, Buffer *script, Text expression)
{
    AUTO_BUFFER Buffer name = variable_name(trial);
    template_fill(script, trial->language->syntax.glue[GLUE_DEFINE],
                  (Filling){[PIECE_VARIABLE] = text_of_buffer(&name), [PIECE_VALUE] = expression});
    buffer_add_byte(script, '\n');
}

void trial_fill(const Trial *trial, Buffer *out, Text template, Text name, Text arguments)
{
    Text read = trial->language->syntax.glue[GLUE_READ];
    AUTO_BUFFER Buffer variable = variable_name(trial), value = {0}, more = {0};
    template_fill(&value, read.size > 0 ? read : text_of("{value}"),
                  (Filling){[PIECE_VALUE] = text_of_buffer(&variable)});
    buffer_add_string(&more, arguments.size > 0 ? " " : "");
    buffer_add_text(&more, arguments);
    /* Without a name it is a query, whose argument is the variable. */
    template_fill(out, template,
                  (Filling){[PIECE_OPERAND] = text_of_buffer(&value),
                            [PIECE_TEXT] = name,
                            [PIECE_ARGUMENTS] = name.size > 0 ? arguments : text_of_buffer(&value),
                            [PIECE_MORE] = text_of_buffer(&more)});
}

bool trial_ask(Trial *trial, Text setup, Text expression, Query query, Buffer *answer)
{
    RunRequest *request = &trial->run.request;
    buffer_set_text(&request->script, setup);
    trial_define(trial, &request->script, expression);
    buffer_clear(&request->query);
    trial_fill(trial, &request->query, trial->language->queries[query], NO_TEXT, NO_TEXT);
    const Run *run = execute(trial);
    bool has_answer = run->outcome == OUTCOME_RETURNED && run->error.size == 0;
    buffer_set_text(answer, has_answer ? text_of_buffer(&run->query_result) : NO_TEXT);
    return answer->size > 0;
}

char *trial_type(Trial *trial, Text setup, Text expression)
{
    AUTO_BUFFER Buffer answer = {0};
    trial_ask(trial, setup, expression, QUERY_TYPES, &answer);
    Text lines = text_of_buffer(&answer), type = text_split(&lines, '\n');
    return text_copy(program_text_is_valid(OP_GLOBAL, type) ? type : NO_TEXT);
}

bool trial_calls_own_function(const Trial *trial, Text expression)
{
    Call call = expression_call(expression);
    return call.receiver.size == 0 &&
           source_has_word(trial->setup, call.name.size > 0 ? call.name : expression);
}

bool type_is_namespace(const char *type)
{
    return strchr(type, '#') || strstr(type, "::class");
}
