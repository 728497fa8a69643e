/* Fibers, generators and async functions that are resumed, closed or left from inside each other
 * and from inside native calls. The language says how to write one. What can be done to one comes
 * from reflection, and the native calls are the sweep's harnesses. */
/* NOLINTBEGIN(misc-no-recursion): to DEPTH_MAX. */
#include "worker/learn/reflect.h"
#include "worker/stage/stage.h"
#include "worker/stage/victims.h"

enum { PROGRAMS = 24, HANDLES = 3, DEPTH_MAX = 4, STEPS_MAX = 3, CALL_ATTEMPTS = 12 };

static const double SHARE = 0.04;
static const double GUARD_RATE = 0.6;
static const double PROPERTY_RATE = 0.3;
static const double SAME_KIND_RATE = 0.7;

typedef struct {
    const Idiom *idiom;
    TypeId type;
} Kind;

typedef struct {
    bool is_calibrated;
    Kind *kinds; /* those that the interpreter has */
    TypeId current_type;
} Coroutines;

typedef enum {
    STEP_CALL,
    STEP_RESUME,
    STEP_SUSPEND,
    STEP_SWITCH,
    STEP_SPAWN,
    STEP_NATIVE,
    STEP_INTERRUPT,
    STEP_DROP,
    STEP_COLLECT,
    STEP_RAISE,
    STEP_COUNT,
} Step;

/* A coroutine has no name inside its own body, so all are kept in counters. */
typedef struct {
    Variable cell;
    const Kind *kind; /* NULL for the one that runs the script */
} Handle;

typedef struct {
    Planner *planner;
    Generator *generator;
    const Coroutines *coroutines;
    Handle handles[HANDLES + 1];
    size_t handle_count;
    int depth;
    bool has_native;
} Writer;

static double share(void *context, const Planner *planner)
{
    const Coroutines *coroutines = context;
    bool has_any = coroutines->is_calibrated ? coroutines->kinds != NULL
                                             : has_idiom(&planner->generator, IDIOM_COROUTINE);
    return has_any && planner_has_basics(planner) ? SHARE : 0;
}

static TypeId find_type(Planner *planner, const Idiom *idiom)
{
    FuzzState *state = planner->state;
    Generator *generator = planner_start(planner);
    Variable value = add_this_idiom(generator, idiom, NULL);
    if (opcode_is(idiom->opcode, OPENS_BODY))
        close_body(generator, NO_VARIABLE);
    Program *program = &planner->mutant.program;
    runner_find_types(&state->runner, state->model, program, RUN_NO_EDGES);
    reflect_type(state, program, value);
    return program_type(program, value);
}

static void calibrate(Coroutines *coroutines, Planner *planner)
{
    const Idioms *idioms = &planner->state->language.idioms;
    planner->state->runner.milliseconds = RUNNER_LONG_MILLISECONDS;
    array_each (idiom, idioms->of[IDIOM_COROUTINE]) {
        Kind kind = {idiom, find_type(planner, idiom)};
        if (kind.type != UNKNOWN_TYPE)
            arrput(coroutines->kinds, kind);
    }
    if (idioms->of[IDIOM_CURRENT])
        coroutines->current_type = find_type(planner, idioms->of[IDIOM_CURRENT]);
    coroutines->is_calibrated = true;
}

static void add_idiom_of(Generator *generator, IdiomKind kind, const Kind *owner, Variable operand)
{
    const Idiom *picked = NULL;
    double total = 0;
    array_each (idiom, generator->model->language->idioms.of[kind])
        if (idiom->coroutine == owner->idiom->coroutine + 1 &&
            rng_reservoir(generator->rng, &total, 1))
            picked = idiom;
    if (picked)
        add_this_idiom(generator, picked, &operand);
}

static Handle pick_handle(const Writer *writer)
{
    return writer->handles[rng_below(writer->generator->rng, writer->handle_count)];
}

static Variable read_handle(const Writer *writer, Handle handle)
{
    return read_counter(writer->generator, handle.cell,
                        handle.kind ? handle.kind->type : writer->coroutines->current_type);
}

static Variable make_passed(Writer *writer)
{
    Generator *generator = writer->generator;
    return rng_chance(generator->rng, 0.5) ? read_handle(writer, pick_handle(writer))
                                           : make_any_literal(generator);
}

/* One of the type's own methods. A type without any has functions that take it. */
static void add_own_call(Writer *writer, Variable subject)
{
    Generator *generator = writer->generator;
    const Type *type = generator_type(generator, subject);
    for (int i = 0; i < CALL_ATTEMPTS; i++) {
        Use use = type->choices.attributes
                      ? (Use){rng_pick(generator->rng, type->choices.attributes), RECEIVER}
                  : type->consumers ? rng_pick(generator->rng, type->consumers)
                                    : (Use){0};
        bool is_own = use.attribute &&
                      (use.position == RECEIVER ? strcmp(use.attribute->key.owner, type->name) == 0
                                                : use.position == 0 && use.attribute->has_receiver);
        if (!is_own ||
            (use.attribute->opcode == OP_PROPERTY && !rng_chance(generator->rng, PROPERTY_RATE)))
            continue;
        /* A call that only works from inside a coroutine has no signature. */
        if (use.position == RECEIVER && use.attribute->min_arity == 0 &&
            rng_chance(generator->rng, 0.5))
            call_finish(generator, &(PendingCall){use.attribute, .count = 1, {subject}});
        else
            add_call_using(generator, use, subject, MAY_EXPLORE);
        return;
    }
}

static void add_steps(Writer *writer, const Kind *inside);

static void add_coroutine(Writer *writer, Handle handle)
{
    Generator *generator = writer->generator;
    Variable coroutine = add_this_idiom(generator, handle.kind->idiom, NULL);
    add_steps(writer, handle.kind);
    close_body(generator, NO_VARIABLE);
    set_counter(generator, handle.cell, coroutine);
    drop_variable(generator, coroutine);
}

static void add_native_call(Writer *writer)
{
    Generator *generator = writer->generator;
    const Harness *harness = &rng_pick(generator->rng, writer->planner->harnesses);
    Renaming renaming;
    writer->has_native = true;
    harness_enter(generator, harness, renaming);
    add_steps(writer, NULL);
    harness_leave(generator, harness, renaming);
}

/* The engine runs it by itself, as JavaScript does a getter of what it awaits. */
static void add_interrupt(Writer *writer)
{
    Generator *generator = writer->generator;
    Variable fuse = add_idiom(generator, IDIOM_COUNTER, NULL);
    set_counter(generator, fuse, make_small_integer(generator, rng_between(generator->rng, 1, 3)));
    Variable closure = open_usual_closure(generator);
    add_idiom(generator, IDIOM_COUNTDOWN, &fuse);
    add_steps(writer, NULL);
    close_body(generator, NO_VARIABLE);
    close_body(generator, NO_VARIABLE);
    add_idiom(generator, IDIOM_INTERRUPT, &closure);
}

static void add_resume(Writer *writer, Handle handle)
{
    if (handle.kind)
        add_idiom_of(writer->generator, IDIOM_RESUME, handle.kind, read_handle(writer, handle));
    else
        add_own_call(writer, read_handle(writer, handle));
}

/* `inside` is the coroutine whose own body this is, or NULL. Returns false if it cannot be done. */
static bool add_step(Writer *writer, Step step, const Kind *inside)
{
    Generator *generator = writer->generator;
    Handle handle = pick_handle(writer);
    bool may_nest = writer->depth < DEPTH_MAX &&
                    program_length(generator->builder.program) < INSTRUCTIONS_MAX / 2;
    if (step == STEP_CALL) {
        add_own_call(writer, read_handle(writer, handle));
    } else if (step == STEP_RESUME) {
        add_resume(writer, handle);
    } else if (step == STEP_SUSPEND && inside) {
        add_idiom_of(generator, IDIOM_SUSPEND, inside, make_passed(writer));
    } else if (step == STEP_SWITCH && writer->depth > 1 && has_idiom(generator, IDIOM_SWITCH)) {
        add_idiom(generator, IDIOM_SWITCH, (Variable[]){make_passed(writer)});
    } else if (step == STEP_SPAWN && may_nest && handle.kind) {
        add_coroutine(writer, handle);
        add_resume(writer, handle);
    } else if (step == STEP_NATIVE && may_nest && !writer->has_native &&
               writer->planner->harnesses) {
        add_native_call(writer);
    } else if (step == STEP_INTERRUPT && may_nest && has_idiom(generator, IDIOM_INTERRUPT)) {
        add_interrupt(writer);
    } else if (step == STEP_DROP) {
        set_counter(generator, handle.cell, add_constant(generator, OP_NIL, ""));
    } else if (step == STEP_COLLECT || (step == STEP_RAISE && writer->depth > 1)) {
        add_idiom(generator, step == STEP_RAISE ? IDIOM_RAISE : IDIOM_COLLECT, NULL);
    } else {
        return false;
    }
    return true;
}

static void add_steps(Writer *writer, const Kind *inside)
{
    static const double totals[STEP_COUNT] = {8, 12, 17, 19, 24, 30, 33, 34, 35, 35.5};
    Generator *generator = writer->generator;
    writer->depth++;
    for (int left = rng_between(generator->rng, 1, STEPS_MAX); left > 0; left--) {
        Step step = (Step)rng_weighted(generator->rng, totals, STEP_COUNT);
        /* A guard may be a function, out of which the coroutine could not be suspended. */
        bool is_guarded =
            step != STEP_SUSPEND && (writer->depth == 1 || rng_chance(generator->rng, GUARD_RATE));
        if (is_guarded)
            add_idiom(generator, IDIOM_GUARD, NULL);
        if (!add_step(writer, step, inside))
            add_step(writer, STEP_CALL, inside);
        if (is_guarded)
            close_body(generator, NO_VARIABLE);
    }
    writer->depth--;
}

static void write_program(Planner *planner, const Coroutines *coroutines)
{
    Generator *generator = planner_start(planner);
    Rng *rng = generator->rng;
    Writer writer = {planner, generator, coroutines, .depth = 1};
    const Kind *kind = &rng_pick(rng, coroutines->kinds);
    size_t count = 1 + rng_below(rng, HANDLES);
    generator->wants_small_values = true;
    generator->nesting = 1;
    while (writer.handle_count < count) {
        kind = rng_chance(rng, SAME_KIND_RATE) ? kind : &rng_pick(rng, coroutines->kinds);
        writer.handles[writer.handle_count++] =
            (Handle){add_idiom(generator, IDIOM_COUNTER, NULL), kind};
    }
    if (coroutines->current_type != UNKNOWN_TYPE) {
        Variable cell = add_idiom(generator, IDIOM_COUNTER, NULL);
        set_counter(generator, cell, add_idiom(generator, IDIOM_CURRENT, NULL));
        writer.handles[writer.handle_count++] = (Handle){cell};
    }
    for (size_t i = 0; i < count; i++)
        add_coroutine(&writer, writer.handles[i]);
    writer.depth = 0;
    for (size_t i = 0; i < count; i++) {
        add_idiom(generator, IDIOM_GUARD, NULL);
        add_resume(&writer, writer.handles[i]);
        close_body(generator, NO_VARIABLE);
        if (i + 1 == count || rng_chance(rng, 0.5))
            add_steps(&writer, NULL);
    }
    if (rng_chance(rng, 0.5))
        add_idiom(generator, IDIOM_COLLECT, NULL);
}

static void plan(void *context, Planner *planner)
{
    Coroutines *coroutines = context;
    if (!coroutines->is_calibrated)
        calibrate(coroutines, planner);
    for (int i = 0; coroutines->kinds && i < PROGRAMS; i++) {
        write_program(planner, coroutines);
        planner_submit(planner, true);
    }
}

static void close_coroutines(void *context)
{
    Coroutines *coroutines = context;
    arrfree(coroutines->kinds);
}

const Stage COROUTINE_STAGE = {"coroutine", sizeof(Coroutines), share, plan,
                               NULL,        close_coroutines};
/* NOLINTEND(misc-no-recursion) */
