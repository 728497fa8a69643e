/* Wrong results, which no sanitizer sees. worker/outcome/ runs and judges the comparisons.
 *
 *   self      The interpreter against itself, on two spellings of one script.
 *   against   The interpreter against the build's references.
 *   internal  An exception in which the compiler or the VM owns up to a fault of its own. */
#include <ctype.h>

#include "common/containers.h"
#include "common/hash.h"
#include "common/strlist.h"
#include "proto/crash.h"
#include "worker/oracle/oracle.h"
#include "worker/oracle/wrong_report.h"
#include "worker/outcome/expressions.h"

enum {
    /* For each program, this many scripts of expressions are tried too. */
    EXPRESSION_SCRIPTS = 2,
    EXPRESSION_MILLISECONDS = 5,
    SCREENING_MILLISECONDS_MIN = 20,
    REFERENCE_MILLISECONDS_MIN = 100,
    /* A hot comparison runs the script hundreds of times. */
    HOT_MILLISECONDS_MAX = 200,
    MESSAGE_SHOWN_MAX = 100,
};

/* How often each is chosen. The hot ones cost the most. */
static const double WEIGHTS[COMPARISON_COUNT] = {
    [COMPARE_VARIABLES] = 3, [COMPARE_HELD] = 4,  [COMPARE_METHOD] = 1,    [COMPARE_CONSTANTS] = 2,
    [COMPARE_LOCALS] = 2,    [COMPARE_HOT] = 0.5, [COMPARE_OPTIMIZER] = 1,
};

static bool is_going(Screen *screen)
{
    screen->objection = comparer_failure(replayer_comparer(screen->replayer));
    return !screen->objection && !(screen->state->stop && *screen->state->stop);
}

/* A script of expressions is shrunk, and is a suspect in the place of the program. */
static void screen_script(Screen *screen, Question question, Text script, bool is_expression)
{
    Comparer *comparer = replayer_comparer(screen->replayer);
    const OutcomeRules *rules = comparer_rules(comparer);
    TopStatement *statements = statements_cut(rules, script);
    AUTO_BUFFER Buffer shrunk = {0};
    Difference difference;
    question.statements = statements;
    bool differs = comparer_find(comparer, question, &difference);
    /* To hold a constant another way is to make a variable of it, which may be all that counts. */
    if (differs && question.comparison == COMPARE_HELD) {
        difference_free(&difference);
        question.comparison = COMPARE_VARIABLES;
        if (!comparer_find(comparer, question, &difference)) {
            question.comparison = COMPARE_HELD;
            differs = comparer_find(comparer, question, &difference);
        }
    }
    if (differs && is_expression) {
        expressions_shrink(comparer, question, &difference, &shrunk);
        difference_free(&difference);
        statements_free(statements);
        question.statements = statements = statements_cut(rules, text_of_buffer(&shrunk));
        differs = comparer_find(comparer, question, &difference);
    }
    uint64_t bucket = differs ? wrong_bucket(question.comparison, &difference) : 0;
    if (differs && (known_crash(&screen->state->crashes, bucket)->replays ||
                    comparer_confirm(comparer, question, &difference))) {
        screen_suspect(screen, bucket, COMPARISONS[question.comparison].name);
        arrlast(screen->suspects).script = is_expression ? buffer_take(&shrunk) : NULL;
    }
    difference_free(&difference);
    statements_free(statements);
}

static ComparisonId pick_comparison(const Comparer *comparer, Rng *rng)
{
    ComparisonId picked = COMPARE_VARIABLES;
    double total = 0;
    for (ComparisonId id = 0; id < COMPARE_AGAINST; id++)
        if (comparer_offers(comparer, id) && rng_reservoir(rng, &total, WEIGHTS[id]))
            picked = id;
    return picked;
}

/* A seed may ask about anything, under names that tell nothing. */
static bool is_comparable(const Program *program, const Run *run)
{
    return run->outcome <= OUTCOME_RAISED && !program_is_seeded(program);
}

static void judge_self(Screen *screen, const Program *program, const Run *run)
{
    const Comparer *comparer = replayer_comparer(screen->replayer);
    Text script = text_of_buffer(&run->request.script);
    Rng rng = {hash_text(script) + screen->trials++};
    uint32_t milliseconds = MAX(run->request.milliseconds, SCREENING_MILLISECONDS_MIN);
    if (is_going(screen) && is_comparable(program, run))
        screen_script(screen, (Question){NULL, pick_comparison(comparer, &rng), milliseconds},
                      script, false);
    AUTO_BUFFER Buffer expressions = {0};
    for (int i = 0; i < EXPRESSION_SCRIPTS && is_going(screen); i++) {
        Question question = {NULL, pick_comparison(comparer, &rng), EXPRESSION_MILLISECONDS};
        if (expressions_write(&screen->state->language, &rng, &expressions))
            screen_script(screen, question, text_of_buffer(&expressions), true);
    }
}

static void judge_against(Screen *screen, const Program *program, const Run *run)
{
    uint32_t milliseconds = MAX(run->request.milliseconds, REFERENCE_MILLISECONDS_MIN);
    if (is_going(screen) && is_comparable(program, run))
        screen_script(screen, (Question){NULL, COMPARE_AGAINST, milliseconds},
                      text_of_buffer(&run->request.script), false);
}

static Question question_for(const TopStatement *statements, ComparisonId comparison,
                             ReplayOptions options)
{
    uint32_t milliseconds = COMPARISONS[comparison].is_hot
                                ? MIN(options.milliseconds, HOT_MILLISECONDS_MAX)
                                : options.milliseconds;
    return (Question){statements, comparison, milliseconds, .is_lenient = true};
}

static bool is_asked(ComparisonId comparison, ReplayOptions options)
{
    const char *site = run_options_site(&options.run);
    if (comparison == COMPARE_AGAINST || oracle_of(&options.run) == &AGAINST_ORACLE)
        return comparison == COMPARE_AGAINST && oracle_of(&options.run) == &AGAINST_ORACLE;
    return !*site || strcmp(site, COMPARISONS[comparison].name) == 0;
}

/* So that `bisect` knows what to compare with. */
static char *name_references(const Build *build)
{
    AUTO_STRINGS char **names = NULL;
    array_each (reference, build->references)
        strlist_add(&names, "%s@%s", (*reference)->target, (*reference)->version);
    return strlist_join(names, ",");
}

/* One bug may show in several comparisons, so the first is enough. */
static char **find_sites(Replayer *replayer, Text script, ReplayOptions options)
{
    Comparer *comparer = replayer_comparer(replayer);
    if (comparer_failure(comparer))
        return NULL;
    TopStatement *statements = statements_cut(comparer_rules(comparer), script);
    char **sites = NULL;
    for (ComparisonId id = 0; id < COMPARISON_COUNT && !sites; id++) {
        Question question = question_for(statements, id, options);
        Difference difference = {0};
        if (is_asked(id, options) && !replayer_is_hurried(replayer) &&
            comparer_find(comparer, question, &difference) &&
            comparer_confirm(comparer, question, &difference) &&
            comparer_confirm_anew(comparer, question, &difference))
            arrput(sites, id == COMPARE_AGAINST ? name_references(replayer_build(replayer))
                                                : string_copy(COMPARISONS[id].name));
        difference_free(&difference);
    }
    statements_free(statements);
    return sites;
}

static bool replay(Replayer *replayer, Text script, ReplayOptions options, CrashRecord *crash)
{
    Comparer *comparer = replayer_comparer(replayer);
    /* The replayer's own last run tells its callers that there was time for this one. */
    options.skips_shutdown = true;
    options.flags = RUN_NO_EDGES;
    if (replayer_execute(replayer, NO_TEXT, options, (Experiment){0})->outcome == OUTCOME_LOST ||
        comparer_failure(comparer))
        return false;
    TopStatement *statements = statements_cut(comparer_rules(comparer), script);
    for (ComparisonId id = 0; id < COMPARISON_COUNT && !crash->kind; id++) {
        Question question = question_for(statements, id, options);
        Difference difference = {0};
        if (is_asked(id, options) && comparer_find(comparer, question, &difference) &&
            comparer_confirm(comparer, question, &difference))
            wrong_report(replayer_build(replayer), comparer_rules(comparer), question, &difference,
                         crash);
        difference_free(&difference);
    }
    statements_free(statements);
    return crash->kind;
}

/* Its share is fixed, since wrong results must not take the time of the oracles for memory. */
const Oracle SELF_ORACLE = {
    .name = "self",
    .screening_variant = VARIANT_FAST,
    .replaying_variant = VARIANT_FAST,
    .share = 0.08,
    .has_fixed_share = true,
    .slowdown = 6,
    .run_flags = RUN_NO_EDGES,
    .judge = judge_self,
    .find_sites = find_sites,
    .replay = replay,
};

static bool has_references(const Build *build)
{
    return build->references;
}

const Oracle AGAINST_ORACLE = {
    .name = "against",
    .screening_variant = VARIANT_FAST,
    .replaying_variant = VARIANT_FAST,
    .is_needed = has_references,
    .share = 2,
    .has_fixed_share = true,
    .slowdown = 6,
    .run_flags = RUN_NO_EDGES,
    .judge = judge_against,
    .find_sites = find_sites,
    .replay = replay,
};

/* A script may raise any exception by itself, but then has the words for it. */
static bool is_internal(Replayer *replayer, const Run *run)
{
    const OutcomeRules *rules = comparer_rules(replayer_comparer(replayer));
    if (run->outcome != OUTCOME_RAISED || !rules->internal)
        return false;
    Text rest = text_of_buffer(&run->error), error = text_split(&rest, '\n');
    Text script = text_of_buffer(&run->request.script);
    if (!rules_match(rules->internal, error) || rules_match(rules->errors, error))
        return false;
    Match match;
    if (language_classify(rules->language, error, &match) == ERROR_SYNTAX)
        return true;
    const char *colon = memrchr(error.bytes, ':', error.size);
    Text message = text_after(error, colon ? (size_t)(colon + 1 - error.bytes) : 0);
    message = text_after(message, message.size > 0 && message.bytes[0] == ' ');
    return !text_contains(script, message) && !text_has_word(rules, script, rules->unspecified);
}

/* The words of the message, without its numbers, addresses and asides. */
static char *outline_error(const Run *run)
{
    Text rest = text_of_buffer(&run->error), error = text_split(&rest, '\n');
    const char *colon = memrchr(error.bytes, ':', error.size);
    Buffer outline = {0};
    error = text_after(error, colon ? (size_t)(colon + 1 - error.bytes) : 0);
    for (error = text_split(&error, '('); error.size > 0 && outline.size < MESSAGE_SHOWN_MAX;) {
        Text word = text_split(&error, ' ');
        bool has_digit = false;
        for (size_t i = 0; i < word.size; i++)
            has_digit |= isdigit((unsigned char)word.bytes[i]) != 0;
        if (word.size > 0 && !has_digit)
            buffer_printf(&outline, "%s%.*s", outline.size > 0 ? " " : "",
                          (int)MIN(word.size, MESSAGE_SHOWN_MAX), word.bytes);
    }
    return buffer_take(&outline);
}

static bool spots_internal(Screen *screen, const Run *run)
{
    return is_internal(screen->replayer, run);
}

static void judge_internal(Screen *screen, const Program *program, const Run *run)
{
    (void)program;
    AUTO_FREE char *outline = is_internal(screen->replayer, run) ? outline_error(run) : NULL;
    if (outline)
        screen_suspect(screen, hash_string(0, outline), "");
}

static bool replay_internal(Replayer *replayer, Text script, ReplayOptions options,
                            CrashRecord *crash)
{
    options.skips_shutdown = true;
    options.flags = RUN_NO_EDGES;
    const Run *run = replayer_execute(replayer, script, options, (Experiment){0});
    if (!is_internal(replayer, run))
        return false;
    Match match;
    Text rest = text_of_buffer(&run->error), error = text_split(&rest, '\n');
    bool compiles = language_classify(replayer_language(replayer), error, &match) != ERROR_SYNTAX;
    AUTO_FREE char *outline = outline_error(run);
    *crash = (CrashRecord){hash_string(hash_string(0, "internal-error"), outline),
                           string_copy("internal-error"), CRASH_WRONG_RESULT};
    strlist_add(&crash->frames, "the %s (%s)", compiles ? "interpreter" : "compiler", outline);
    buffer_printf(&crash->report,
                  "Expected: the script runs, or is refused for a mistake of its own\n"
                  "Got:      %.*s\n\nThe interpreter itself calls this an internal error.\n",
                  (int)MIN(error.size, REPORT_SIZE_MAX / 2), error.bytes);
    crash->steps.note = string_copy("Run it:");
    crash->steps.command = string_format("%s crash.%s", replayer_build(replayer)->command,
                                         replayer_build(replayer)->extension);
    buffer_add_text(&crash->steps.test, script);
    return true;
}

const Oracle INTERNAL_ORACLE = {
    .name = "internal",
    .screening_variant = VARIANT_FAST,
    .replaying_variant = VARIANT_FAST,
    .share = 0.005,
    .has_fixed_share = true,
    .slowdown = 1,
    .run_flags = RUN_NO_EDGES,
    .spots = spots_internal,
    .judge = judge_internal,
    .replay = replay_internal,
};
