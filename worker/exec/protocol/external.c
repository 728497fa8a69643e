#include "worker/exec/protocol/external.h"

#include "common/clock.h"
#include "common/memory.h"
#include "worker/exec/coverage/bitmap.h"
#include "worker/exec/protocol/wrapper.h"

enum {
    SCRIPTS_A_SCOPE = 128,
    SCRIPTS_A_PROCESS = 20000,
    /* Of processor time. A slow engine would outgrow its memory long before it had run those. */
    SECONDS_A_PROCESS = 30,
    /* After this many in a row, an empty script shows whether the engine itself is spoilt. */
    SUSPICIOUS_RAISES = 16,
    /* An engine's compiler or collector may run at any time, and is no fault of the script's. */
    LIMIT_MILLISECONDS_MIN = 10,
    /* A script that is late is given this long to end, since stopping it costs a new process. */
    OVERTIME_MILLISECONDS = 50,
    BACKGROUND_RUNS = 4,
    SOURCE_SIZE_MAX = 4 * 1024 * 1024,
};

typedef struct {
    const ExternalProtocol *protocol;
    Engine engine;
    Wrapper wrapper;
    EdgeMap edges;
    bool is_surveyed;
    bool keeps_globals;          /* if not, each script must bring the definitions along */
    uint32_t setup_milliseconds; /* what that costs */
    uint32_t age;                /* of the global scope */
    uint32_t scripts;            /* that the process has run */
    uint32_t raises;             /* in a row */
    uint64_t used_microseconds;  /* the process's processor time, or 0 if unknown */
    uint32_t busy_microseconds;  /* the processor time of the last call, or 0 if unknown */
    Buffer source;
    Buffer printed;
    Run spare;
} External;

typedef enum { BRING_NOTHING, BRING_WRAPPER, BRING_PRELUDE } Baggage;

void external_open(Executor *executor, const ExternalProtocol *protocol)
{
    External *external = executor->external = allocate(sizeof *external);
    external->protocol = protocol;
    engine_init(&external->engine, executor);
    executor->unseen = allocate(EDGES_MAX);
}

void external_close(Executor *executor)
{
    External *external = executor->external;
    engine_stop(&external->engine);
    wrapper_free(&external->wrapper);
    edge_map_free(&external->edges);
    buffer_free(&external->source);
    buffer_free(&external->printed);
    run_free(&external->spare);
    free(executor->unseen);
    free(external);
}

/* Returns false if the interpreter is gone. A run that gets no reply stays OUTCOME_LOST. */
static bool call(External *external, Baggage baggage, Text script, Text query, Run *run)
{
    Engine *engine = &external->engine;
    Buffer *source = &external->source;
    buffer_clear(source);
    if (baggage == BRING_PRELUDE && engine->executor->plan.prelude.size > 0) {
        buffer_add_text(source, engine->executor->plan.prelude);
        buffer_add_byte(source, '\n');
    }
    if (baggage != BRING_NOTHING) {
        buffer_add_text(source, text_of_buffer(&external->wrapper.definitions));
        buffer_add_byte(source, '\n');
    }
    wrapper_add_call(&external->wrapper, script, query, source);

    run_reset(run);
    sandbox_clear_errors(engine->sandbox);
    uint64_t start = clock_microseconds();
    uint64_t used = engine_microseconds(engine);
    bool is_alive =
        external->protocol->evaluate(engine, text_of_buffer(source), &external->printed);
    run->microseconds = (uint32_t)(clock_microseconds() - start);
    uint64_t used_now = external->used_microseconds = engine_microseconds(engine);
    external->busy_microseconds = used_now > used ? MIN(used_now - used, run->microseconds) : 0;
    if (external->busy_microseconds > 0)
        run->microseconds = external->busy_microseconds;
    if (is_alive)
        wrapper_read_reply(&external->wrapper, text_of_buffer(&external->printed), run);
    return is_alive;
}

static bool call_empty(External *external, Baggage baggage, Error *error)
{
    engine_allow(&external->engine, START_SECONDS_MAX * 1000);
    return call(external, baggage, NO_TEXT, NO_TEXT, &external->spare) ||
           engine_fail(&external->engine, error);
}

static bool set_up_scope(External *external, Error *error)
{
    enum { SHOWN_MAX = 400 };
    external->age = 0;
    if (!call_empty(external, BRING_PRELUDE, error))
        return false;
    if (external->spare.outcome == OUTCOME_RETURNED)
        return true;
    sandbox_read_errors(external->engine.sandbox, &external->spare.error);
    return fail(error, "cannot start %s: the prelude or the wrapper failed: %.*s%.*s",
                external->engine.executor->plan.build->target, SHOWN_MAX,
                buffer_string(&external->spare.error), SHOWN_MAX,
                buffer_string(&external->printed));
}

static Baggage least_baggage(const External *external)
{
    return external->keeps_globals ? BRING_NOTHING : BRING_WRAPPER;
}

/* The map is not cleared in between, so what the engine does between two scripts is caught too. */
static bool find_background(External *external, Error *error)
{
    for (int i = 0; i < BACKGROUND_RUNS; i++) {
        if (i == 1)
            edge_map_clear(&external->edges, external->engine.edge_map);
        if (!call_empty(external, least_baggage(external), error))
            return false;
    }
    edge_map_read(&external->edges, external->engine.edge_map);
    edge_map_note_background(&external->edges);
    return true;
}

/* Finds out, once, what kind of engine it is. */
static bool survey(External *external, Error *error)
{
    Engine *engine = &external->engine;
    if (!set_up_scope(external, error))
        return false;
    external->setup_milliseconds = external->spare.microseconds / 1000;
    if (!call_empty(external, BRING_NOTHING, error))
        return false;
    external->keeps_globals = external->spare.outcome == OUTCOME_RETURNED;
    edge_map_free(&external->edges);
    edge_map_init(&external->edges, engine->edge_map, engine->executor->plan.build->edge_count);
    executor_set_edge_count(engine->executor, external->edges.count);
    external->is_surveyed = find_background(external, error);
    return external->is_surveyed;
}

static bool start(External *external, Error *error)
{
    Engine *engine = &external->engine;
    engine_stop(engine);
    external->scripts = external->age = external->raises = 0;
    external->used_microseconds = 0;
    if (!external->is_surveyed) {
        wrapper_free(&external->wrapper);
        return wrapper_read(&external->wrapper, engine->executor->plan.build, error) &&
               external->protocol->start(engine, error) && survey(external, error);
    }
    return external->protocol->start(engine, error) &&
           (!external->keeps_globals || set_up_scope(external, error));
}

/* A shell's function may change the whole process, which a new global scope does not undo. */
static bool is_spoilt(External *external)
{
    Error ignored;
    if (external->raises < SUSPICIOUS_RAISES)
        return false;
    external->raises = 0;
    return !call_empty(external, least_baggage(external), &ignored) ||
           external->spare.outcome != OUTCOME_RETURNED;
}

static bool prepare(External *external, unsigned flags, Error *error)
{
    Engine *engine = &external->engine;
    if (!engine->sandbox || sandbox_is_lost(engine->sandbox) ||
        external->scripts >= (flags & RUN_ALONE ? 1 : SCRIPTS_A_PROCESS) ||
        external->used_microseconds / 1000000 >= SECONDS_A_PROCESS || is_spoilt(external))
        return start(external, error);
    if (external->age < (flags & RUN_FRESH ? 1 : SCRIPTS_A_SCOPE))
        return true;
    engine_allow(engine, START_SECONDS_MAX * 1000);
    /* What an old script left behind may end the process at any time. */
    return (external->protocol->renew && external->protocol->renew(engine) &&
            set_up_scope(external, error)) ||
           start(external, error);
}

static void record_ending(External *external, Run *run)
{
    Engine *engine = &external->engine;
    uint32_t microseconds = run->microseconds;
    run_reset(run);
    run->microseconds = microseconds;
    if (!executor_is_stopping(engine->executor)) {
        run_set_status(run, engine->status);
        sandbox_read_errors(engine->sandbox, &run->error);
    }
    engine_stop(engine);
}

/* The script left by a way that the wrapper cannot catch, or it broke the wrapper. */
static void record_silence(External *external, Run *run)
{
    run->outcome = OUTCOME_RAISED;
    sandbox_read_errors(external->engine.sandbox, &run->error);
    if (external->keeps_globals)
        external->age = SCRIPTS_A_SCOPE;
}

/* Runs `order`, and puts the result in `run`. */
static bool execute(External *external, const Run *order, Text query, Run *run, Error *error)
{
    Engine *engine = &external->engine;
    if (!prepare(external, order->request.flags, error)) {
        engine_stop(engine);
        return false;
    }
    Baggage baggage = query.size > 0 ? BRING_PRELUDE : BRING_WRAPPER;
    uint32_t extra = external->keeps_globals ? 0 : 2 * external->setup_milliseconds;
    uint32_t limit = MAX(order->request.milliseconds, LIMIT_MILLISECONDS_MIN) + extra;
    engine_allow(engine, limit + OVERTIME_MILLISECONDS);
    edge_map_clear(&external->edges, engine->edge_map);
    bool is_alive = call(external, external->keeps_globals ? BRING_NOTHING : baggage,
                         text_of_buffer(&order->request.script), query, run);
    if (is_alive && (order->request.flags & RUN_FAULT)) {
        sandbox_abort(engine->sandbox);
        engine_allow(engine, START_SECONDS_MAX * 1000);
        is_alive = engine_await_end(engine);
    }
    if (is_alive)
        edge_map_read(&external->edges, engine->edge_map);
    else
        record_ending(external, run);
    run->age = external->age;
    external->age += external->keeps_globals;
    external->scripts++;
    if (is_alive && run->outcome == OUTCOME_LOST)
        record_silence(external, run);
    external->raises = run->outcome == OUTCOME_RAISED ? external->raises + 1 : 0;
    if (is_alive && external->busy_microseconds / 1000 > limit)
        run->outcome = OUTCOME_TIMED_OUT;
    return true;
}

/* The edges of a run with a query include the prelude's. Where they matter, it is run again. */
static bool find_own_edges(External *external, Run *run, Error *error)
{
    const Executor *executor = external->engine.executor;
    if (run->request.query.size > 0) {
        if (!edge_map_note_asked(&external->edges, executor) && !(run->request.flags & RUN_EDGES))
            return true;
        Run again = {0};
        bool ok = execute(external, run, NO_TEXT, &again, error);
        bool is_alike = again.outcome == run->outcome;
        if (ok && again.outcome > OUTCOME_RAISED) {
            run_reset(run);
            run->outcome = again.outcome;
            run->code = again.code;
            run->age = again.age;
            buffer_add_text(&run->error, text_of_buffer(&again.error));
        }
        run_free(&again);
        if (!ok || !is_alike)
            return ok;
    }
    edge_map_report(&external->edges, executor, run);
    return true;
}

size_t external_run(Executor *executor, Run *runs, size_t count, Error *error)
{
    (void)count;
    External *external = executor->external;
    if (runs->request.script.size + runs->request.query.size > SOURCE_SIZE_MAX)
        return fail(error, "a script may be at most %d bytes long", SOURCE_SIZE_MAX);
    if (!execute(external, runs, text_of_buffer(&runs->request.query), runs, error))
        return 0;
    bool has_edges = external->edges.count > 0 && runs->outcome <= OUTCOME_RAISED;
    bool ok = !has_edges || find_own_edges(external, runs, error);
    if ((runs->request.flags & RUN_ALONE) || runs->outcome == OUTCOME_HEAP_DAMAGED)
        engine_stop(&external->engine);
    return ok;
}
