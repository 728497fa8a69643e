/* All of the syntax: statements derived from the language's tree-sitter grammar, each in a setting.
 */
#include <pthread.h>

#include "common/clock.h"
#include "common/log.h"
#include "worker/language/grammar.h"
#include "worker/stage/derivation.h"
#include "worker/stage/setting.h"
#include "worker/stage/stage.h"
#include "worker/target/cache.h"

enum {
    PROGRAMS = 48,
    POOL_MAX = 4096,
    SMALL_POOL = 60, /* it gets half of the mutants that a large one does */
    /* A short run is not worth a download. */
    DOWNLOAD_DELAY_MICROSECONDS = 30 * 1000 * 1000,
};

static const double SHARE = 0.2;
static const double MUTANT_RATE = 0.7;
static const double PARSED_POOL_RATE = 0.02;
static const double USE_RATE = 0.35;
/* A compiler's bugs mostly show only as assertions. */
static const double SANITIZED_RATE = 0.6;

typedef enum { LOAD_UNSTARTED, LOAD_RUNNING, LOAD_DONE, LOAD_FAILED } LoadState;

typedef struct {
    Derived *derivation;
    bool is_fresh; /* and has no frame that could keep it from parsing */
} Attempt;

typedef struct {
    /* Another thread loads the rules, since that may take a download. */
    const FuzzState *state;
    pthread_t loader;
    _Atomic LoadState load;
    atomic_bool is_cancelled;
    uint64_t first_asked_at;

    Deriver deriver;
    Derived **pool;    /* growable: those that were kept, and a few others that parsed */
    Attempt *attempts; /* growable, beside the planned programs */
    Buffer source, template;
} Grammar;

static void *load_rules(void *context)
{
    static atomic_bool has_warned;
    Grammar *grammar = context;
    const Language *language = &grammar->state->language;
    AUTO_BUFFER Buffer json = {0};
    Error error;
    cache_cancel_when(&grammar->is_cancelled);
    bool ok = grammar_read_rules(language->folder, &json, &error) &&
              rules_read(&grammar->deriver.rules, text_of_buffer(&json), language, &error);
    if (ok)
        deriver_start(&grammar->deriver);
    else if (!grammar->is_cancelled && !atomic_exchange(&has_warned, true))
        log_line(LOG_PROGRESS, "%s is fuzzed without its grammar: %s",
                 grammar->state->build->target, error.message);
    grammar->load = ok ? LOAD_DONE : LOAD_FAILED;
    return NULL;
}

static double share(void *context, const Planner *planner)
{
    Grammar *grammar = context;
    const Language *language = &planner->state->language;
    if (grammar->load != LOAD_UNSTARTED || !rules_are_wanted(language))
        return grammar->load == LOAD_DONE ? SHARE : 0;
    uint64_t now = clock_microseconds();
    bool is_due = grammar->first_asked_at
                      ? now > grammar->first_asked_at + DOWNLOAD_DELAY_MICROSECONDS
                      : grammar_is_downloaded(language->folder);
    grammar->first_asked_at = grammar->first_asked_at ? grammar->first_asked_at : now;
    if (is_due) {
        grammar->state = planner->state;
        grammar->load = LOAD_RUNNING;
        if (pthread_create(&grammar->loader, NULL, load_rules, grammar) != 0) {
            grammar->state = NULL;
            grammar->load = LOAD_FAILED;
        }
    }
    return 0;
}

static void add_source(Grammar *grammar, Generator *generator)
{
    buffer_clear(&grammar->template);
    for (size_t i = 0; i < grammar->source.size; i++) {
        if (grammar->source.data[i] == '{')
            buffer_add_string(&grammar->template, "{brace}");
        else
            buffer_add_byte(&grammar->template, grammar->source.data[i]);
    }
    builder_add(&generator->builder, OP_STATEMENT, text_of_buffer(&grammar->template), NULL, 0);
}

/* Returns whether the derivation alone decides if the program parses. */
static bool write_program(Grammar *grammar, Planner *planner)
{
    Setting setting = setting_open(planner, false);
    add_source(grammar, &planner->generator);
    /* Nothing may follow a `return` in some languages. */
    bool has_use = rng_chance(planner->generator.rng, USE_RATE) &&
                   add_idiom(&planner->generator, IDIOM_USE, NULL) != NO_VARIABLE;
    return setting_close(planner, &setting) && !has_use;
}

static void plan(void *context, Planner *planner)
{
    Grammar *grammar = context;
    Rng *rng = planner->generator.rng;
    double pooled = (double)arrlen(grammar->pool);
    while (arrlen(grammar->attempts) < PROGRAMS)
        arrput(grammar->attempts, (Attempt){0});
    for (int i = 0; i < PROGRAMS; i++) {
        Attempt *attempt = &grammar->attempts[arrlen(planner->planned)];
        attempt->is_fresh = !rng_chance(rng, MUTANT_RATE * pooled / (pooled + SMALL_POOL));
        if (attempt->is_fresh)
            derive(&grammar->deriver, &attempt->derivation, rng);
        else
            derive_mutant(&grammar->deriver, &attempt->derivation, rng_pick(rng, grammar->pool),
                          rng_pick(rng, grammar->pool), rng);
        buffer_clear(&grammar->source);
        derivation_write(&grammar->deriver, attempt->derivation, &grammar->source);
        attempt->is_fresh &= write_program(grammar, planner);
        planner_submit(planner, rng_chance(rng, SANITIZED_RATE));
    }
}

/* Long lists stay out of the pool, or most of its mutants would have them. */
static void add_to_pool(Grammar *grammar, Derived **derivation, Rng *rng)
{
    array_each (derived, *derivation)
        derived->copies = rng_chance(rng, PARSED_POOL_RATE) ? derived->copies : 0;
    if (arrlen(grammar->pool) < POOL_MAX) {
        arrput(grammar->pool, *derivation);
        *derivation = NULL;
        return;
    }
    Derived **slot = &rng_pick(rng, grammar->pool), *evicted = *slot;
    *slot = *derivation;
    *derivation = evicted;
}

static void review(void *context, Planner *planner)
{
    Grammar *grammar = context;
    Rng *rng = planner->generator.rng;
    array_each (planned, planner->planned) {
        Attempt *attempt = &grammar->attempts[planned - planner->planned];
        bool is_sound = planned->parses && planned->outcome <= OUTCOME_RAISED;
        if (attempt->is_fresh && planned->outcome != OUTCOME_LOST)
            deriver_learn(&grammar->deriver, attempt->derivation, is_sound);
        if (is_sound &&
            (planned->is_kept || (attempt->is_fresh && rng_chance(rng, PARSED_POOL_RATE))))
            add_to_pool(grammar, &attempt->derivation, rng);
    }
}

static void close_grammar(void *context)
{
    Grammar *grammar = context;
    grammar->is_cancelled = true;
    if (grammar->state)
        pthread_join(grammar->loader, NULL);
    deriver_free(&grammar->deriver);
    array_each (derivation, grammar->pool)
        arrfree(*derivation);
    arrfree(grammar->pool);
    array_each (attempt, grammar->attempts)
        arrfree(attempt->derivation);
    arrfree(grammar->attempts);
    buffer_free(&grammar->source);
    buffer_free(&grammar->template);
}

const Stage GRAMMAR_STAGE = {"grammar", sizeof(Grammar), share, plan, review, close_grammar};
