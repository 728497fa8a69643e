#include "worker/triage/cause/cause.h"

#include <ctype.h>

#include "common/hash.h"
#include "common/strlist.h"
#include "proto/crash.h"
#include "worker/oracle/oracle.h"
#include "worker/triage/cause/bad_value.h"
#include "worker/triage/cause/call_name.h"
#include "worker/triage/cause/stacks.h"

enum { LINE_SHOWN_MAX = 80, USUAL_DIGITS_MAX = 4 };

typedef struct {
    Trial trial;
    const Build *build;
    Culprit culprit;
    char *call;
    Buffer finding;
} Inquiry;

/* Less what two scripts of one cause differ in: the numbers of variables, and arguments. */
static uint64_t hash_shape(uint64_t hash, Text line)
{
    AUTO_BUFFER Buffer shape = {0};
    int depth = 0;
    for (size_t i = 0; i < line.size; i++) {
        char byte = line.bytes[i];
        depth += (byte == '(') - (byte == ')');
        if (depth == 0 && !isdigit((unsigned char)byte) && !isspace((unsigned char)byte))
            buffer_add_byte(&shape, byte);
    }
    return hash_string(hash, buffer_string(&shape));
}

static void tell_of_culprit(Inquiry *inquiry)
{
    static const char *const moments[] = {
        [CULPRIT_STATEMENT] = "",
        [CULPRIT_IN_BODY] = "",
        [CULPRIT_CONSTRUCTOR] = ", which runs while an operand is made",
        [CULPRIT_CALLBACK] = ", which runs during the last call",
    };
    Text line = source_trim(inquiry->culprit.line);
    if (inquiry->culprit.kind)
        buffer_printf(&inquiry->finding, "The crash goes away without `%.*s`%s.",
                      (int)MIN(line.size, LINE_SHOWN_MAX), line.bytes,
                      moments[inquiry->culprit.kind]);
}

static uint64_t skipped_check(Inquiry *inquiry)
{
    return find_skipped_check(&inquiry->trial, &inquiry->finding);
}

static uint64_t half_made_object(Inquiry *inquiry)
{
    const Culprit *culprit = &inquiry->culprit;
    if (culprit->kind != CULPRIT_CONSTRUCTOR)
        return 0;
    AUTO_FREE char *type = trial_type(&inquiry->trial, inquiry->trial.setup, culprit->product);
    if (!*type)
        return 0;
    tell_of_culprit(inquiry);
    buffer_printf(&inquiry->finding, " That leaves the %s half made.", type);
    return hash_shape(hash_string(0, type), line_last_word(culprit->line));
}

/* A value that holds a callback crashes each method that has a bug with callbacks. */
static uint64_t bad_value(Inquiry *inquiry)
{
    return inquiry->culprit.kind == CULPRIT_CALLBACK
               ? 0
               : find_bad_value(&inquiry->trial, &inquiry->finding);
}

/* The crash is inside a callback, in a call on what native code has passed to that. */
static uint64_t lent_value(Inquiry *inquiry)
{
    const Culprit *culprit = &inquiry->culprit;
    const char *lender = native_caller(inquiry->build, inquiry->trial.crash->stack);
    Text receiver = expression_call(statement_expression(culprit->line)).receiver;
    const char *parameters = memchr(culprit->header.bytes, '(', culprit->header.size);
    if (culprit->kind != CULPRIT_CALLBACK || !lender || !parameters ||
        !source_has_word(text_between(parameters, text_end(culprit->header)), receiver))
        return 0;
    tell_of_culprit(inquiry);
    buffer_printf(&inquiry->finding, " It works on a value that %s has lent to the script.",
                  lender);
    return hash_string(0, lender);
}

static uint64_t reentry(Inquiry *inquiry)
{
    const char *function = reentered_function(inquiry->build, inquiry->trial.crash);
    if (inquiry->culprit.kind != CULPRIT_CALLBACK || !function)
        return 0;
    tell_of_culprit(inquiry);
    buffer_printf(&inquiry->finding, " It enters %s again, which frees what the outer call uses.",
                  function);
    return hash_string(0, function);
}

/* Each native function must guard against callbacks by itself, so this joins only the crashes of
 * one call, with one hook that changes one type of value. */
static uint64_t callback(Inquiry *inquiry)
{
    Trial *trial = &inquiry->trial;
    const Culprit *culprit = &inquiry->culprit;
    const char *entry = native_entry(inquiry->build, trial->crash->stack);
    Text victim = expression_call(statement_expression(culprit->line)).receiver;
    if (culprit->kind != CULPRIT_CALLBACK || !*entry || !*inquiry->call)
        return 0;
    AUTO_FREE char *type =
        victim.size > 0 ? trial_type(trial, trial->setup, victim) : string_copy("");
    tell_of_culprit(inquiry);
    uint64_t key = hash_string(hash_string(0, entry), type);
    return hash_shape(hash_shape(key, text_of(inquiry->call)), culprit->header);
}

/* No call that was running at the free has gone on to use the memory: another has, or else the
 * function that frees it has come to it a second time. */
static bool was_freed_earlier(const Build *build, const CrashRecord *crash)
{
    return *native_top(build, crash->free_stack) && strstr(crash->kind, "use-after-free") &&
           (!strlist_contain(crash->free_stack, native_entry(build, crash->stack)) ||
            strlist_contain(crash->frames, native_top(build, crash->free_stack)));
}

/* Where helpers allocate and free the memory, only their callers tell what it was. */
static uint64_t dangling_pointer(Inquiry *inquiry)
{
    Trial *trial = &inquiry->trial;
    const Build *build = inquiry->build;
    const CrashRecord *crash = trial->crash;
    CulpritKind kind = inquiry->culprit.kind;
    if ((kind != CULPRIT_STATEMENT && kind != CULPRIT_IN_BODY) || !was_freed_earlier(build, crash))
        return 0;
    Text receiver = expression_call(statement_expression(trial->last)).receiver;
    Text name = expression_call(statement_expression(inquiry->culprit.line)).name;
    AUTO_FREE char *type =
        receiver.size > 0 ? trial_type(trial, trial->setup, receiver) : string_copy("");
    tell_of_culprit(inquiry);
    buffer_printf(&inquiry->finding, " An earlier call has freed the memory, in %s.",
                  native_top(build, crash->free_stack));
    uint64_t key = trial_memory_site(trial);
    if (!key) {
        key = hash_native_call(hash_native_call(0, build, crash->free_stack), build,
                               crash->allocation_stack);
        key = hash_shape(key, name.size > 0 ? name : inquiry->culprit.line);
    }
    return hash_string(key, type);
}

/* Such as -1, 4294967295 or 2**32 - 1. */
static bool is_extreme(Text argument)
{
    AUTO_ARRAY Text *words = source_words(argument);
    array_each (word, words)
        if (!word_is_number(*word))
            return false;
    return words && (*argument.bytes == '-' || argument.size > USUAL_DIGITS_MAX);
}

/* One argument of one call, which is too large or else negative. */
static uint64_t extreme_number(Inquiry *inquiry)
{
    Trial *trial = &inquiry->trial;
    Call call = expression_call(statement_expression(trial->last));
    const char *entry = native_entry(inquiry->build, trial->crash->stack);
    if (call.name.size == 0 || !*entry || inquiry->culprit.kind)
        return 0;
    AUTO_ARRAY Text *arguments =
        source_arguments(text_between(text_end(call.name), text_end(trial->last)));
    AUTO_BUFFER Buffer last = {0};
    for (size_t position = 0; position < arrlenu(arguments); position++) {
        Text argument = arguments[position];
        source_replace(&last, trial->last, argument, text_of("1"));
        if (!is_extreme(argument) ||
            trial_outcome(trial, trial->setup, text_of_buffer(&last)) != OUTCOME_RETURNED)
            continue;
        buffer_printf(&inquiry->finding, "The crash goes away with 1 in the place of %.*s.",
                      (int)MIN(argument.size, LINE_SHOWN_MAX), argument.bytes);
        uint64_t key = hash_string(2 * position + (*argument.bytes == '-'), entry);
        return hash_string(key, inquiry->call);
    }
    return 0;
}

/* The first that gives a key explains the crash. */
static const struct {
    const char *name;
    uint64_t (*find)(Inquiry *inquiry);
    /* It crashes functions that have no fault of their own, or have another. */
    bool spreads;
    const char *circumstance; /* for the title, if the culprit's would mislead */
} CAUSES[] = {
    {"skipped check", skipped_check, true, " through a subclass"},
    {"half-made object", half_made_object, true},
    {"dangling pointer", dangling_pointer},
    {"bad value", bad_value, true},
    {"lent value", lent_value, true},
    {"reentry", reentry},
    {"callback", callback},
    {"extreme number", extreme_number},
};

static void experiment(Inquiry *inquiry, Cause *cause)
{
    const char *circumstance = NULL;
    inquiry->culprit = culprit_find(&inquiry->trial);
    for (size_t i = 0; i < COUNT_OF(CAUSES) && !cause->key; i++) {
        uint64_t key = CAUSES[i].find(inquiry);
        if (!key)
            continue;
        cause->key = hash_string(key, CAUSES[i].name);
        cause->symptom = CAUSES[i].spreads ? inquiry->trial.crash->bucket : 0;
        circumstance = CAUSES[i].circumstance;
    }
    if (!cause->key)
        tell_of_culprit(inquiry);
    cause->circumstance =
        circumstance ? string_copy(circumstance) : call_circumstance(&inquiry->culprit);
}

/* The function with its file and line, in the allocation's stack, which ends the report. */
static Text allocating_frame(const CrashRecord *crash, const char *function)
{
    AUTO_FREE char *word = string_format(" %s ", function);
    Text frame = NO_TEXT;
    for (Text rest = text_of_buffer(&crash->report); rest.size > 0;) {
        Text line = text_split(&rest, '\n');
        const char *start = memmem(line.bytes, line.size, word, strlen(word));
        frame = start ? text_between(start, text_end(line)) : frame;
    }
    return frame;
}

/* A site names only a few functions, which may all be helpers with many callers. If one of them is
 * on the crash's stack too, the site reaches as far out as the function that is at fault. Each of
 * that function's allocations needs a check of its own. */
static uint64_t failing_site(const Build *build, const CrashRecord *crash, Buffer *finding)
{
    const RunOptions *options = &crash->reproducer.options;
    const Oracle *oracle = oracle_of(options);
    if (oracle != &ALLOCATION_ORACLE && oracle != &COLLECTION_ORACLE)
        return 0;
    AUTO_STRINGS char **functions = NULL;
    strlist_split(&functions, options->site, " <");
    array_each (function, functions) {
        if (!strlist_contain(crash->stack, *function))
            continue;
        buffer_printf(finding, "It follows from one allocation, in %s.", options->site);
        uint64_t key = hash_string(hash_string(0, run_options_oracle(options)), options->site);
        key += hash_text(allocating_frame(crash, *function));
        return crash->free_stack ? hash_native_call(key, build, crash->allocation_stack) : key;
    }
    return 0;
}

/* A compiler treats its operators with the same code, so one fault in folding constants or in
 * numbering them spoils many. */
static uint64_t miscompiled_operator(const CrashRecord *crash, Buffer *finding)
{
    const char *site = run_options_site(&crash->reproducer.options);
    const char *operation = crash->frames ? crash->frames[0] : "";
    const char *rest = operation + strspn(operation, "_ +-*/%&|^~<>=!#.");
    for (ComparisonId id = 0; id < COMPARISON_COUNT; id++) {
        bool is_compiled =
            id == COMPARE_VARIABLES || id == COMPARE_CONSTANTS || id == COMPARE_LOCALS;
        if (!is_compiled || strcmp(site, COMPARISONS[id].name) != 0 ||
            strspn(operation, "_ ") >= (size_t)(rest - operation) ||
            (*rest && strncmp(rest, "among ", strlen("among ")) != 0))
            continue;
        buffer_printf(finding, "An operator goes wrong only %s.",
                      COMPARISONS[id].manners[SIDE_ACTUAL]);
        return hash_string(hash_string(0, "miscompiled operator"), site);
    }
    return 0;
}

uint64_t cause_find(Replayer *replayer, Executor *fast, CrashRecord *crash)
{
    Inquiry inquiry = {{replayer, fast, replayer_language(replayer), crash},
                       replayer_build(replayer)};
    Trial *trial = &inquiry.trial;
    Cause cause = {.is_examined = true};
    bool is_plain = strcmp(run_options_oracle(&crash->reproducer.options), CRASH_ORACLE_NAME) == 0;
    if (crash_is_listed(crash) && crash->class != CRASH_WRONG_RESULT && trial_start(trial)) {
        inquiry.call = call_name(trial);
        if (is_plain)
            experiment(&inquiry, &cause);
    }
    if (trial->is_cut_short) {
        free(cause.circumstance);
        buffer_clear(&inquiry.finding);
        cause = (Cause){.is_examined = !replayer_is_hurried(replayer)};
    }
    if (crash_is_listed(crash) && crash->class == CRASH_WRONG_RESULT)
        cause.key = miscompiled_operator(crash, &inquiry.finding);
    else if (crash_is_listed(crash) && !is_plain)
        cause.key = failing_site(inquiry.build, crash, &inquiry.finding);
    cause.call = inquiry.call;
    cause.finding = buffer_take(&inquiry.finding);
    trial_end(trial);
    crash_set_cause(crash, cause);
    return trial->execs;
}
