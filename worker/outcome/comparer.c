#include "worker/outcome/comparer.h"

#include <ctype.h>

#include "common/containers.h"
#include "common/hash.h"
#include "common/strlist.h"
#include "worker/outcome/operation.h"

enum {
    /* A coin falls alike on both sides in all of them once in a thousand times. */
    WAYS = 6,
    RESTARTS = 4,
    STEADY_MAX = 10 * 1000,
    /* A turn records nothing unless it is the last, and is much quicker then. */
    HOT_SLOWDOWN = 10,
    ADDRESS_DIGITS_MIN = 7,
    START_MILLISECONDS = 10 * 1000,
};

typedef struct {
    const Build *build;
    Executor *executor;
} Engine;

struct Comparer {
    OutcomeRules rules;
    Engine own, unoptimized;
    Engine *references;
    Build unoptimized_build; /* borrows all from the build but the fast variant's arguments */
    Run run;
    /* Of the last find. */
    Engine *engines[SIDE_COUNT];
    Trace traces[SIDE_COUNT];
    OutcomeMatch match;
    Trace spare;
    struct {
        uint64_t key;
    } * varying, *steady; /* hash sets: of operations, and of confirmed differences */
    uint64_t execs;
    bool has_failed;
    Error error;
};

Comparer *comparer_new(const Build *build, const Language *language)
{
    Comparer *comparer = allocate(sizeof *comparer);
    comparer->has_failed = language->folder
                               ? !outcome_rules_read(&comparer->rules, language, &comparer->error)
                               : !fail(&comparer->error, "its language cannot be read");
    if (!comparer->has_failed && !rules_exist(&comparer->rules))
        comparer->has_failed = !fail(&comparer->error, "its language has no printer of values");
    comparer->unoptimized_build = *build;
    char ***arguments = &comparer->unoptimized_build.variants[VARIANT_FAST].arguments;
    *arguments = NULL;
    strlist_extend(arguments, comparer->rules.unoptimized_arguments);
    strlist_extend(arguments, build->variants[VARIANT_FAST].arguments);
    comparer->own.build = build;
    comparer->unoptimized.build = &comparer->unoptimized_build;
    array_each (reference, build->references)
        arrput(comparer->references, (Engine){*reference});
    return comparer;
}

static void stop_engine(Engine *engine)
{
    executor_free(engine->executor);
    engine->executor = NULL;
}

void comparer_free(Comparer *comparer)
{
    if (!comparer)
        return;
    stop_engine(&comparer->own);
    stop_engine(&comparer->unoptimized);
    array_each (reference, comparer->references)
        stop_engine(reference);
    arrfree(comparer->references);
    strings_free(comparer->unoptimized_build.variants[VARIANT_FAST].arguments);
    for (Side side = 0; side < SIDE_COUNT; side++)
        trace_free(&comparer->traces[side]);
    trace_free(&comparer->spare);
    run_free(&comparer->run);
    hmfree(comparer->varying);
    hmfree(comparer->steady);
    outcome_rules_free(&comparer->rules);
    free(comparer);
}

const OutcomeRules *comparer_rules(const Comparer *comparer)
{
    return &comparer->rules;
}

const char *comparer_failure(const Comparer *comparer)
{
    return comparer->has_failed ? comparer->error.message : NULL;
}

bool comparer_offers(const Comparer *comparer, ComparisonId comparison)
{
    return !comparer->has_failed && comparison_is_spelled(&comparer->rules, comparison) &&
           (comparison != COMPARE_AGAINST || comparer->references);
}

OutcomeMatch comparer_last_match(const Comparer *comparer)
{
    return comparer->has_failed ? MATCH_BLIND : comparer->match;
}

uint64_t comparer_take_execs(Comparer *comparer)
{
    uint64_t execs = comparer ? comparer->execs : 0;
    if (comparer)
        comparer->execs = 0;
    return execs;
}

void difference_free(Difference *difference)
{
    free(difference->seen[SIDE_EXPECTED]);
    free(difference->seen[SIDE_ACTUAL]);
    free(difference->error);
    free(difference->operation);
    *difference = (Difference){0};
}

/* Returns false if there is no outcome: the script did not parse, met a limit or crashed. */
static bool run_side(Comparer *comparer, Engine *engine, Question question, Spelling spelling,
                     Trace *trace)
{
    const OutcomeRules *rules = &comparer->rules;
    const Comparison *comparison = &COMPARISONS[question.comparison];
    Run *run = &comparer->run;
    spelling.comparison = question.comparison;
    bool has_changed = spell(rules, question.statements, spelling, &run->request.script);
    if (comparer->has_failed || (!has_changed && spelling.side == comparison->rewritten))
        return false;
    if (!engine->executor)
        engine->executor = executor_new(
            &(ExecutorOptions){engine->build, VARIANT_FAST, text_of_buffer(&rules->printer), true});
    buffer_set_text(&run->request.query, rules_get(rules, "outcome", "trace"));
    run->request.flags = RUN_FRESH | RUN_NO_EDGES;
    run->request.milliseconds = question.milliseconds * (comparison->is_hot ? HOT_SLOWDOWN : 1);
    comparer->execs++;
    if (!executor_run(engine->executor, run, 1, &comparer->error)) {
        comparer->has_failed =
            !fail_within(&comparer->error, "cannot compare on %s", engine->build->target);
        return false;
    }
    Text error = text_of_buffer(&run->error);
    trace->has_raised = run->outcome == OUTCOME_RAISED;
    buffer_set_text(&trace->error, trace->has_raised ? text_split(&error, '\n') : NO_TEXT);
    buffer_set_text(&trace->lines, text_of_buffer(&run->query_result));
    return run->outcome <= OUTCOME_RAISED && buffer_string(&trace->lines)[0] == '0';
}

bool comparer_check(Comparer *comparer, Error *error)
{
    Question question = {NULL, COMPARE_AGAINST, START_MILLISECONDS};
    for (ptrdiff_t i = -1; i < arrlen(comparer->references) && !comparer->has_failed; i++) {
        Engine *engine = i < 0 ? &comparer->own : &comparer->references[i];
        if (!run_side(comparer, engine, question, (Spelling){0}, &comparer->spare) &&
            !comparer->has_failed)
            comparer->has_failed =
                !fail(&comparer->error, "%s records no values: %s", engine->build->target,
                      buffer_string(&comparer->run.error));
    }
    *error = comparer->error;
    return !comparer->has_failed;
}

static bool holds_address(Text text)
{
    for (const char *at; (at = memmem(text.bytes, text.size, "0x", 2));) {
        text = text_after(text, (size_t)(at + 2 - text.bytes));
        size_t digits = 0;
        while (digits < text.size && isxdigit((unsigned char)text.bytes[digits]))
            digits++;
        if (digits >= ADDRESS_DIGITS_MIN)
            return true;
    }
    return false;
}

/* A call that one side cannot take in that form is a feature that it lacks. */
static bool is_excused(const OutcomeRules *rules, Text error)
{
    Match match;
    ErrorKind kind = language_classify(rules->language, error, &match);
    return kind == ERROR_SYNTAX || kind == ERROR_ARITY || kind == ERROR_KEYWORD ||
           rules_match(rules->errors, error);
}

static bool may_be_bug(const Comparer *comparer, Question question, Divergence divergence)
{
    const OutcomeRules *rules = &comparer->rules;
    if (divergence.kind == DIFFERENCE_NONE || divergence.kind == DIFFERENCE_SHAPE ||
        divergence.statement >= arrlenu(question.statements))
        return false;
    /* Many turns use up files and the like; and which of two mistakes is found first is open. */
    if ((COMPARISONS[question.comparison].is_hot && divergence.kind != DIFFERENCE_VALUE) ||
        (question.comparison != COMPARE_AGAINST && divergence.kind == DIFFERENCE_ERROR_CLASS))
        return false;
    /* An error in a loop or a class has no call to go by, and will be met outside one too. */
    Text statement = question.statements[divergence.statement].text;
    if (question.comparison == COMPARE_AGAINST && !question.is_lenient &&
        divergence.kind != DIFFERENCE_VALUE && memchr(statement.bytes, '\n', statement.size - 1))
        return false;
    for (Side side = 0; side < SIDE_COUNT; side++)
        if (side_raises(divergence.kind, side)
                ? is_excused(rules, text_of_buffer(&comparer->traces[side].error))
                : holds_address(divergence.seen[side]))
            return false;
    bool is_lenient = question.is_lenient && question.comparison == COMPARE_AGAINST;
    for (size_t i = is_lenient ? divergence.statement : 0; i <= divergence.statement; i++)
        if (text_has_word(rules, question.statements[i].text, rules->unspecified))
            return false;
    return true;
}

static bool has_fit_inputs(Question question, const Operation *operation)
{
    switch (question.comparison) {
    case COMPARE_CONSTANTS:
    case COMPARE_LOCALS:
        return true;
    case COMPARE_AGAINST:
        if (question.is_lenient)
            return !operation->has_unspecified_input;
        /* Fall through. */
    case COMPARE_HOT:
    case COMPARE_OPTIMIZER:
        /* Without an input, it asks about the interpreter or the machine. */
        return operation->has_input && !operation->has_opaque_argument &&
               !operation->has_unspecified_input;
    default:
        return !operation->has_opaque_subject && !operation->has_opaque_argument &&
               !operation->has_unspecified_input;
    }
}

static bool blame(Comparer *comparer, Question question, Divergence divergence,
                  Difference *difference)
{
    const OutcomeRules *rules = &comparer->rules;
    const Trace *actual = &comparer->traces[SIDE_ACTUAL];
    if (!may_be_bug(comparer, question, divergence))
        return false;
    Operation operation = operation_of(rules, question.statements, divergence.statement, actual);
    if (!has_fit_inputs(question, &operation) || hmgeti(comparer->varying, operation.key) >= 0 ||
        rules_match(rules->known, text_of(operation.name)))
        return false;
    for (Side side = 0; side < SIDE_COUNT; side++) {
        AUTO_FREE char *result =
            string_format("%s => %.*s", operation.name, (int)divergence.seen[side].size,
                          divergence.seen[side].bytes);
        if (rules_match(rules->results, text_of(result)))
            return false;
    }
    if (divergence.kind == DIFFERENCE_ERROR_CLASS) {
        const Text *seen = divergence.seen;
        AUTO_FREE char *pair =
            string_format(ERROR_PAIR_FORMAT, (int)seen[SIDE_ACTUAL].size, seen[SIDE_ACTUAL].bytes,
                          (int)seen[SIDE_EXPECTED].size, seen[SIDE_EXPECTED].bytes);
        if (rules_match(rules->known, text_of(pair)))
            return false;
    }
    Side raiser = side_raises(divergence.kind, SIDE_ACTUAL) ? SIDE_ACTUAL : SIDE_EXPECTED;
    *difference = (Difference){
        divergence.kind,
        divergence.statement,
        divergence.variable,
        {text_copy(divergence.seen[SIDE_EXPECTED]), text_copy(divergence.seen[SIDE_ACTUAL])},
        string_copy(side_raises(divergence.kind, raiser)
                        ? buffer_string(&comparer->traces[raiser].error)
                        : ""),
        string_copy(operation.name),
        .key = operation.key,
    };
    return true;
}

static bool run_whole(Comparer *comparer, Question question, Side side, Engine *engine)
{
    comparer->engines[side] = engine;
    uint64_t execs = comparer->execs;
    bool has_outcome = run_side(comparer, engine, question,
                                (Spelling){.side = side, .count = arrlenu(question.statements)},
                                &comparer->traces[side]);
    if (comparer->execs > execs && comparer->run.outcome > OUTCOME_RAISED)
        comparer->match = MATCH_BLIND;
    return has_outcome;
}

static Divergence diverge(const Comparer *comparer, Question question)
{
    return traces_diverge(&comparer->traces[SIDE_EXPECTED], &comparer->traces[SIDE_ACTUAL],
                          question.comparison == COMPARE_AGAINST);
}

/* The odd one out is the suspect, so every other reference that has an answer must give the
 * expected one. */
static bool outvote(Comparer *comparer, Question question, size_t first, Difference *difference)
{
    Trace *other = &comparer->spare;
    difference->witnesses = 1U << first;
    for (size_t i = 0; i < arrlenu(comparer->references); i++) {
        Spelling spelling = {.count = difference->statement + 1};
        if (i == first || !run_side(comparer, &comparer->references[i], question, spelling, other))
            continue;
        Divergence divergence = traces_diverge(&comparer->traces[SIDE_EXPECTED], other, true);
        bool agrees =
            divergence.kind == DIFFERENCE_NONE || divergence.statement > difference->statement;
        bool abstains =
            divergence.statement < difference->statement ||
            (other->has_raised && is_excused(&comparer->rules, text_of_buffer(&other->error)));
        if (!agrees && !abstains)
            return false;
        difference->witnesses |= (unsigned)agrees << i;
    }
    return true;
}

static bool find_against(Comparer *comparer, Question question, Difference *difference)
{
    if (!run_whole(comparer, question, SIDE_ACTUAL, &comparer->own))
        return false;
    comparer->match = MATCH_BLIND;
    for (size_t i = 0; i < arrlenu(comparer->references); i++) {
        if (!run_whole(comparer, question, SIDE_EXPECTED, &comparer->references[i]))
            continue;
        Divergence divergence = diverge(comparer, question);
        comparer->match = divergence.kind == DIFFERENCE_NONE ? MATCH_SAME : MATCH_UNSETTLED;
        if (divergence.kind == DIFFERENCE_NONE)
            return false;
        if (!blame(comparer, question, divergence, difference))
            continue;
        if (outvote(comparer, question, i, difference))
            return true;
        difference_free(difference);
        return false;
    }
    return false;
}

bool comparer_find(Comparer *comparer, Question question, Difference *difference)
{
    *difference = (Difference){0};
    comparer->match = MATCH_UNSETTLED;
    if (!question.statements || !comparer_offers(comparer, question.comparison))
        return false;
    if (question.comparison == COMPARE_AGAINST)
        return find_against(comparer, question, difference);
    bool has_other_process =
        question.comparison == COMPARE_OPTIMIZER && comparer->rules.unoptimized_arguments;
    Engine *engines[] = {has_other_process ? &comparer->unoptimized : &comparer->own,
                         &comparer->own};
    /* The rewritten side tells if there is nothing to compare, and a hot one may be spared. */
    const Comparison *comparison = &COMPARISONS[question.comparison];
    Side first = comparison->is_hot ? SIDE_EXPECTED : comparison->rewritten;
    return run_whole(comparer, question, first, engines[first]) &&
           !(comparison->is_hot && comparer->traces[first].has_raised) &&
           run_whole(comparer, question, !first, engines[!first]) &&
           blame(comparer, question, diverge(comparer, question), difference);
}

static bool keeps_outcome(Comparer *comparer, Question question, const Difference *difference,
                          Spelling spelling)
{
    const Comparison *comparison = &COMPARISONS[question.comparison];
    Trace *again = &comparer->spare;
    const Trace *first = &comparer->traces[spelling.side];
    spelling.count = difference->statement + 1;
    /* Not every script can run twice, or in a function. */
    if (!run_side(comparer, comparer->engines[spelling.side], question, spelling, again))
        return spelling.is_repeated;
    Divergence divergence = traces_diverge(first, again, false);
    if (divergence.kind == DIFFERENCE_NONE || divergence.statement > difference->statement ||
        (spelling.is_repeated && divergence.kind != DIFFERENCE_VALUE))
        return true;
    /* A bug may well depend on how strongly its side is rewritten. */
    if (divergence.kind == DIFFERENCE_VALUE &&
        (spelling.side != comparison->rewritten || question.comparison >= COMPARE_OPTIMIZER)) {
        typeof(*comparer->varying) varying = {
            operation_of(&comparer->rules, question.statements, divergence.statement, first).key};
        hmputs(comparer->varying, varying);
    }
    return false;
}

/* Minimizing asks again and again, and another interpreter's runs are dear. Other values may have
 * come by chance, as when a generator loses its seed. */
static uint64_t steady_key(Question question, const Difference *difference)
{
    uint64_t parts[] = {difference->key, question.comparison, difference->kind};
    uint64_t key = hash_bytes(parts, sizeof parts);
    bool has_values =
        question.comparison != COMPARE_AGAINST || difference->kind == DIFFERENCE_VALUE;
    for (Side side = 0; side < SIDE_COUNT && has_values; side++)
        key = hash_string(key, difference->seen[side]);
    return key;
}

bool comparer_confirm(Comparer *comparer, Question question, const Difference *difference)
{
    typeof(*comparer->steady) steady = {steady_key(question, difference)};
    if (hmgeti(comparer->steady, steady.key) >= 0)
        return true;
    /* A seeded generator gives each run the same numbers, but not each turn of one run. */
    bool repeats = question.comparison == COMPARE_AGAINST &&
                   comparison_is_spelled(&comparer->rules, COMPARE_HOT);
    for (unsigned way = 1; way < WAYS; way++)
        for (Side side = 0; side < SIDE_COUNT; side++)
            for (int is_repeated = 0; is_repeated <= repeats; is_repeated++)
                if (!keeps_outcome(
                        comparer, question, difference,
                        (Spelling){.side = side, .way = way, .is_repeated = is_repeated}))
                    return false;
    if (hmlen(comparer->steady) == STEADY_MAX)
        hmfree(comparer->steady);
    hmputs(comparer->steady, steady);
    return true;
}

bool comparer_confirm_anew(Comparer *comparer, Question question, const Difference *difference)
{
    /* The order of a table changes values, and seldom whether there is an error. */
    for (unsigned i = 0; i < (difference->kind == DIFFERENCE_VALUE ? RESTARTS : 1); i++) {
        for (Side side = 0; side < SIDE_COUNT; side++)
            stop_engine(comparer->engines[side]);
        for (Side side = 0; side < SIDE_COUNT; side++)
            if (!keeps_outcome(comparer, question, difference, (Spelling){.side = side, .way = i}))
                return false;
    }
    return true;
}
