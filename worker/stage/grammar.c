/* All of the syntax: statements derived from the language's tree-sitter grammar. Their variables
 * hold values of the corpus's types. The language's closures and loops go around them, which brings
 * in generators, decorators and other compilers; and so may hundreds of constants or locals. */
#include <pthread.h>
#include <stdio.h>

#include "common/clock.h"
#include "common/log.h"
#include "worker/language/grammar.h"
#include "worker/program/template.h"
#include "worker/stage/derivation.h"
#include "worker/stage/sources.h"
#include "worker/stage/stage.h"
#include "worker/target/cache.h"

enum {
    PROGRAMS = 48,
    POOL_MAX = 4096,
    SMALL_POOL = 60, /* it gets half of the mutants that a large one does */
    NAMES = 3,
    FRAMES_MAX = 3,
    /* A short run is not worth a download. */
    DOWNLOAD_DELAY_MICROSECONDS = 30 * 1000 * 1000,
};

static const double SHARE = 0.2;
static const double MUTANT_RATE = 0.7;
static const double PARSED_POOL_RATE = 0.02;
static const double FRAME_RATE = 0.55;
static const double BALLAST_RATE = 0.03;
static const double COMPILE_RATE = 0.05;
static const double IMPORT_RATE = 0.04;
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

/* What comes after it is compiled with wide operands and long jumps. */
static void add_ballast(Grammar *grammar, Generator *generator)
{
    const Idiom *ballast = generator->model->language->idioms.of[IDIOM_BALLAST];
    Text line = rng_pick(generator->rng, ballast).text;
    buffer_clear(&grammar->template);
    for (int i = pick_many(generator->rng); i > 0 && grammar->template.size < PROGRAM_SIZE_MAX / 3;
         i--) {
        char number[sizeof "-2147483648"];
        snprintf(number, sizeof number, "%d", i);
        template_fill(&grammar->template, line, (Filling){[PIECE_TEXT] = text_of(number)});
        buffer_add_string(&grammar->template, i > 1 ? "\n" : "");
    }
    builder_add(&generator->builder, OP_STATEMENT, text_of_buffer(&grammar->template), NULL, 0);
}

static Variable open_frame(Generator *generator)
{
    Model *model = generator->model;
    Attribute **forms =
        (rng_chance(generator->rng, 0.6) ? &model->closures : &model->controls)->attributes;
    Attribute *form = forms ? rng_pick(generator->rng, forms) : NULL;
    PendingCall call;
    if (!form ||
        !call_prepare(generator, form, form->signatures.all ? MUST_SUCCEED : MAY_EXPLORE, &call))
        return NO_VARIABLE;
    Variable opener = builder_add(&generator->builder, form->opcode, attribute_text(form),
                                  call.operands, call.count);
    builder_add_parameters(&generator->builder, opener);
    return opener;
}

static void close_frame(Generator *generator, Variable opener)
{
    close_body(generator, NO_VARIABLE);
    if (program_opcode(generator->builder.program, opener) != OP_CLOSURE)
        return;
    if (has_idiom(generator, IDIOM_INVOKE))
        add_idiom(generator, IDIOM_INVOKE, &opener);
    else if (generator_has(generator, OP_CALL))
        builder_add(&generator->builder, OP_CALL, text_of("call"), &opener, 1);
}

/* Returns whether the derivation alone decides if the program parses. */
static bool write_program(Grammar *grammar, Planner *planner)
{
    Generator *generator = planner_start(planner);
    Rng *rng = generator->rng;
    Variable values[NAMES], frames[FRAMES_MAX];
    size_t depth = 0;
    generator->wants_small_values = true;
    generator->nesting = 1;
    for (size_t i = 0; i < NAMES; i++)
        values[i] = make_value(generator, pick_any_type(generator, NULL), NULL);
    while (depth < FRAMES_MAX && rng_chance(rng, depth == 0 ? FRAME_RATE : FRAME_RATE / 2) &&
           (frames[depth] = open_frame(generator)) != NO_VARIABLE)
        depth++;
    add_idiom(generator, IDIOM_NAMES, values);
    bool has_ballast = has_idiom(generator, IDIOM_BALLAST) && rng_chance(rng, BALLAST_RATE);
    if (has_ballast)
        add_ballast(grammar, generator);
    add_source(grammar, generator);
    while (depth > 0)
        close_frame(generator, frames[--depth]);
    if (has_idiom(generator, IDIOM_COMPILE) && rng_chance(rng, COMPILE_RATE))
        compile_instead(planner);
    else if (has_idiom(generator, IDIOM_MODULE) && rng_chance(rng, IMPORT_RATE))
        import_instead(planner);
    else
        return !has_ballast;
    return false;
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
