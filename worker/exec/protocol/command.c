/* Runs a script as a person would: the interpreter's own command, on a file. A run always ends in
 * an exit, a signal or a limit, since an exception is only an exit status here. */
#include "common/clock.h"
#include "common/memory.h"
#include "worker/exec/protocol/protocol.h"
#include "worker/exec/sanitizer_options.h"

static void keep_nothing(Executor *executor)
{
    (void)executor;
}

static void await_end(const Executor *executor, Sandbox *sandbox, Run *run, uint32_t milliseconds)
{
    uint64_t start = clock_microseconds();
    SandboxStatus status = {SANDBOX_RUNNING};
    for (uint32_t waited = 0; status.state == SANDBOX_RUNNING && waited < milliseconds;
         waited += POLL_MILLISECONDS) {
        if (executor_is_stopping(executor))
            return;
        status = sandbox_wait(sandbox, POLL_MILLISECONDS);
    }
    run->microseconds = (uint32_t)(clock_microseconds() - start);
    run_set_status(run, status);
}

static size_t run_command(Executor *executor, Run *runs, size_t count, Error *error)
{
    (void)count;
    const Build *build = executor->plan.build;
    char *script_name = string_format("script.%s", build->extension);
    SandboxOptions plan = {
        .folder = build->folder,
        .binary = &build->variants[executor->plan.binary],
        .environment = (const char *[]){ASAN_VARIABLE, UBSAN_VARIABLE, NULL},
        .script_name = script_name,
        .script = &runs->request.script,
        .memory_limit = SANDBOX_MEMORY_MAX,
        .keeps_errors = true,
        .traces = build->protocol != PROTOCOL_DRIVER,
    };
    Sandbox *sandbox = sandbox_start(&plan, error);
    bool started = sandbox != NULL;
    if (started) {
        await_end(executor, sandbox, runs, runs->request.milliseconds);
        if (runs->outcome == OUTCOME_TIMED_OUT && (runs->request.flags & RUN_FAULT)) {
            sandbox_abort(sandbox);
            await_end(executor, sandbox, runs, START_SECONDS_MAX * 1000);
        }
        sandbox_read_errors(sandbox, &runs->error);
        sandbox_stop(sandbox);
    }
    free(script_name);
    return started;
}

const ProtocolMethods command_protocol = {keep_nothing, run_command, keep_nothing};
