#include "worker/exec/protocol/external.h"

#include "common/clock.h"
#include "common/memory.h"
#include "worker/exec/protocol/wrapper.h"

enum {
    SCRIPTS_A_SCOPE = 128,
    SCRIPTS_A_PROCESS = 20000,
    /* Of processor time. A slow engine would outgrow its memory long before it had run those. */
    SECONDS_A_PROCESS = 30,
    /* After this many in a row, an empty script shows whether the process itself is polluted. */
    SUSPICIOUS_RAISES = 16,
    /* An engine's compiler or collector may run at any time, and is no fault of the script's. */
    LIMIT_MILLISECONDS_MIN = 10,
    /* A script that is late is given this long to end, since stopping it costs a new process. */
    OVERTIME_MILLISECONDS = 50,
    SOURCE_SIZE_MAX = 4 * 1024 * 1024,
    SHOWN_MAX = 400,
};

typedef struct {
    Engine engine;
    const ExternalProtocol *protocol;
    Control control;
    Wrapper wrapper;
    bool is_probed;              /* whether the next two are known */
    bool keeps_globals;          /* if not, each script must bring the definitions along */
    uint32_t setup_milliseconds; /* what that costs */
    uint32_t age;                /* of the global scope */
    uint32_t scripts;            /* that the process has run */
    uint32_t raises;             /* in a row */
    uint64_t used_microseconds;  /* the process's processor time, or 0 if unknown */
    uint32_t busy_microseconds;  /* the processor time of the last call, or 0 if unknown */
    Buffer source;
    Buffer printed;
    Run empty; /* the result of call_empty() */
} External;

/* The definitions that go before a call. The prelude's come with the wrapper's. */
typedef enum { DEFINE_NOTHING, DEFINE_WRAPPER, DEFINE_PRELUDE } Definitions;

/* Returns false if the interpreter is gone. A run that gets no reply stays OUTCOME_LOST. */
static bool call(External *external, Definitions definitions, Text script, Text query, Run *run)
{
    Control *control = &external->control;
    Buffer *source = &external->source;
    buffer_clear(source);
    if (definitions == DEFINE_PRELUDE && external->engine.options.prelude.size > 0) {
        buffer_add_text(source, external->engine.options.prelude);
        buffer_add_byte(source, '\n');
    }
    if (definitions != DEFINE_NOTHING) {
        buffer_add_text(source, text_of_buffer(&external->wrapper.definitions));
        buffer_add_byte(source, '\n');
    }
    wrapper_add_call(&external->wrapper, script, query, source);

    run_reset(run);
    sandbox_clear_errors(external->engine.sandbox);
    uint64_t start = clock_microseconds();
    uint64_t used = control_microseconds(control);
    bool is_alive =
        external->protocol->evaluate(control, text_of_buffer(source), &external->printed);
    run->microseconds = (uint32_t)(clock_microseconds() - start);
    uint64_t used_now = external->used_microseconds = control_microseconds(control);
    external->busy_microseconds = used_now > used ? MIN(used_now - used, run->microseconds) : 0;
    if (external->busy_microseconds > 0)
        run->microseconds = external->busy_microseconds;
    if (is_alive)
        wrapper_read_reply(&external->wrapper, text_of_buffer(&external->printed), run);
    return is_alive;
}

static bool call_empty(External *external, Definitions definitions, Error *error)
{
    control_set_limit(&external->control, START_SECONDS_MAX * 1000);
    return call(external, definitions, NO_TEXT, NO_TEXT, &external->empty) ||
           engine_fail(&external->engine, error);
}

static bool set_up_scope(External *external, Error *error)
{
    external->age = 0;
    if (!call_empty(external, DEFINE_PRELUDE, error))
        return false;
    if (external->empty.outcome == OUTCOME_RETURNED)
        return true;
    sandbox_read_errors(external->engine.sandbox, &external->empty.error);
    return fail(error, "cannot start %s: the prelude or the wrapper failed: %.*s%.*s",
                external->engine.options.build->target, SHOWN_MAX,
                buffer_string(&external->empty.error), SHOWN_MAX,
                buffer_string(&external->printed));
}

/* Finds out, once, whether the interpreter gives each script a new global scope. */
static bool probe(External *external, Error *error)
{
    if (!set_up_scope(external, error))
        return false;
    external->setup_milliseconds = external->empty.microseconds / 1000;
    external->is_probed = call_empty(external, DEFINE_NOTHING, error);
    external->keeps_globals = external->empty.outcome == OUTCOME_RETURNED;
    return external->is_probed;
}

static bool start(Engine *engine, Error *error)
{
    External *external = (External *)engine;
    control_close(&external->control);
    external->scripts = external->age = external->raises = 0;
    external->used_microseconds = 0;
    if (!external->is_probed) {
        wrapper_free(&external->wrapper);
        return wrapper_read(&external->wrapper, engine->options.build, error) &&
               external->protocol->start(&external->control, error) && probe(external, error);
    }
    return external->protocol->start(&external->control, error) &&
           (!external->keeps_globals || set_up_scope(external, error));
}

static Definitions needed_definitions(const External *external, bool has_query)
{
    if (external->keeps_globals)
        return DEFINE_NOTHING;
    return has_query ? DEFINE_PRELUDE : DEFINE_WRAPPER;
}

/* A shell's function may change the whole process, which a new global scope does not undo. */
static bool is_polluted(External *external)
{
    if (external->raises < SUSPICIOUS_RAISES)
        return false;
    external->raises = 0;
    return !call_empty(external, needed_definitions(external, false), &(Error){0}) ||
           external->empty.outcome != OUTCOME_RETURNED;
}

static bool reuse(Engine *engine, unsigned flags)
{
    External *external = (External *)engine;
    if (external->scripts >= (flags & RUN_ALONE ? 1 : SCRIPTS_A_PROCESS) ||
        external->used_microseconds / 1000000 >= SECONDS_A_PROCESS || is_polluted(external))
        return false;
    if (external->age < (flags & RUN_FRESH ? 1 : SCRIPTS_A_SCOPE))
        return true;
    control_set_limit(&external->control, START_SECONDS_MAX * 1000);
    /* What an old script left behind may end the process at any time. */
    return external->protocol->renew && external->protocol->renew(&external->control) &&
           set_up_scope(external, &(Error){0});
}

static void record_ending(Engine *engine, Run *run)
{
    uint32_t microseconds = run->microseconds;
    run_reset(run);
    run->microseconds = microseconds;
    if (!engine_is_cancelled(engine)) {
        engine_set_outcome(engine, run);
        sandbox_read_errors(engine->sandbox, &run->error);
    }
}

/* The script left by a way that the wrapper cannot catch, or it broke the wrapper. */
static void record_silence(External *external, Run *run)
{
    run->outcome = OUTCOME_RAISED;
    sandbox_read_errors(external->engine.sandbox, &run->error);
    if (external->keeps_globals)
        external->age = SCRIPTS_A_SCOPE;
}

static size_t run_script(Engine *engine, Run *run, size_t count, Error *error)
{
    (void)count;
    External *external = (External *)engine;
    const RunRequest *request = &run->request;
    if (request->script.size + request->query.size > SOURCE_SIZE_MAX)
        return fail(error, "a script may be at most %d bytes long", SOURCE_SIZE_MAX);
    uint32_t extra = external->keeps_globals ? 0 : 2 * external->setup_milliseconds;
    uint32_t limit = MAX(request->milliseconds, LIMIT_MILLISECONDS_MIN) + extra;
    control_set_limit(&external->control, limit + OVERTIME_MILLISECONDS);
    bool is_alive = call(external, needed_definitions(external, request->query.size > 0),
                         text_of_buffer(&request->script), text_of_buffer(&request->query), run);
    if (is_alive && (request->flags & RUN_FAULT)) {
        sandbox_abort(engine->sandbox);
        control_set_limit(&external->control, START_SECONDS_MAX * 1000);
        is_alive = control_await_end(&external->control);
    }
    if (!is_alive)
        record_ending(engine, run);
    if (run->outcome == OUTCOME_TIMED_OUT)
        run->code = external->busy_microseconds / 1000 < limit;
    run->age = external->age;
    if (!(request->flags & RUN_BACKGROUND)) {
        external->age += external->keeps_globals;
        external->scripts++;
    }
    if (is_alive && run->outcome == OUTCOME_LOST)
        record_silence(external, run);
    external->raises = run->outcome == OUTCOME_RAISED ? external->raises + 1 : 0;
    if (is_alive && external->busy_microseconds / 1000 > limit)
        run->outcome = OUTCOME_TIMED_OUT;
    if (!is_alive || (request->flags & RUN_ALONE))
        engine_stop(engine);
    return 1;
}

static void close_external(Engine *engine)
{
    External *external = (External *)engine;
    control_close(&external->control);
    wrapper_free(&external->wrapper);
    buffer_free(&external->source);
    buffer_free(&external->printed);
    run_free(&external->empty);
}

Engine *engine_for_external(const ExternalProtocol *protocol)
{
    static const ProtocolMethods methods = {start, reuse, run_script, close_external};
    External *external = allocate(sizeof *external);
    external->engine.protocol = &methods;
    external->protocol = protocol;
    control_init(&external->control, &external->engine);
    return &external->engine;
}
