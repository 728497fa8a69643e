/* Runs a script as a person would: the interpreter's own command, on a file. A run always ends in
 * an exit, a signal or a limit, since an exception is only an exit status here. */
#include "common/clock.h"
#include "common/memory.h"
#include "worker/exec/protocol/protocol.h"

/* Each script starts a process of its own. */
static bool start(Engine *engine, Error *error)
{
    (void)engine, (void)error;
    return true;
}

static void await_end(Engine *engine, Run *run, uint32_t milliseconds)
{
    uint64_t start_time = clock_microseconds();
    engine->status = (SandboxStatus){SANDBOX_RUNNING};
    for (uint32_t waited = 0; engine->status.state == SANDBOX_RUNNING && waited < milliseconds;
         waited += POLL_MILLISECONDS) {
        if (engine_is_cancelled(engine))
            return;
        engine->status = sandbox_wait(engine->sandbox, POLL_MILLISECONDS);
    }
    run->microseconds = (uint32_t)(clock_microseconds() - start_time);
    engine_set_outcome(engine, run);
}

static size_t run_command(Engine *engine, Run *run, size_t count, Error *error)
{
    (void)count;
    char *script_name = string_format("script.%s", engine->options.build->extension);
    SandboxOptions options = engine->sandbox_options;
    options.script_name = script_name;
    options.script = &run->request.script;
    engine->sandbox = sandbox_start(&options, error);
    free(script_name);
    if (!engine->sandbox)
        return 0;
    await_end(engine, run, run->request.milliseconds);
    if (run->outcome == OUTCOME_TIMED_OUT && (run->request.flags & RUN_FAULT)) {
        sandbox_abort(engine->sandbox);
        await_end(engine, run, START_SECONDS_MAX * 1000);
    }
    sandbox_read_errors(engine->sandbox, &run->error);
    engine_stop(engine);
    return 1;
}

Engine *engine_for_command(void)
{
    static const ProtocolMethods protocol = {start, .run = run_command};
    Engine *engine = allocate(sizeof *engine);
    engine->protocol = &protocol;
    return engine;
}
