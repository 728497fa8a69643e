#include "worker/exec/protocol/protocol.h"

#include "common/containers.h"

enum { OUTPUT_SHOWN_MAX = 600 };

void run_reset(Run *run)
{
    run->outcome = OUTCOME_LOST;
    run->code = run->line = 0;
    run->microseconds = run->age = run->feedback.free_site_rarity = 0;
    run->fault_hash = 0;
    run->observation = (Observation){0};
    buffer_clear(&run->reports);
    run->feedback.has_new_edge = false;
    array_clear(run->feedback.edges);
    buffer_clear(&run->error);
    buffer_clear(&run->query_result);
    buffer_clear(&run->feedback.comparisons);
}

void run_free(Run *run)
{
    buffer_free(&run->request.script);
    buffer_free(&run->request.query);
    arrfree(run->feedback.edges);
    buffer_free(&run->error);
    buffer_free(&run->reports);
    buffer_free(&run->query_result);
    buffer_free(&run->feedback.comparisons);
}

void engine_stop(Engine *engine)
{
    sandbox_stop(engine->sandbox);
    engine->sandbox = NULL;
}

void engine_free(Engine *engine)
{
    engine_stop(engine);
    if (engine->protocol->close)
        engine->protocol->close(engine);
    free(engine);
}

bool engine_is_cancelled(const Engine *engine)
{
    return engine->options.stop && atomic_load(engine->options.stop);
}

void engine_set_outcome(const Engine *engine, Run *run)
{
    static const Outcome outcomes[] = {
        [SANDBOX_RUNNING] = OUTCOME_TIMED_OUT,   [SANDBOX_EXITED] = OUTCOME_EXITED,
        [SANDBOX_SIGNALLED] = OUTCOME_SIGNALLED, [SANDBOX_OUT_OF_MEMORY] = OUTCOME_OUT_OF_MEMORY,
        [SANDBOX_LOST] = OUTCOME_LOST,
    };
    run->outcome = outcomes[engine->status.state];
    run->code = engine->status.code;
}

bool engine_fail(const Engine *engine, Error *error)
{
    SandboxStatus status = engine->status;
    Buffer output = {0};
    sandbox_read_errors(engine->sandbox, &output);
    while (output.size > 0 && output.data[output.size - 1] == '\n')
        output.size--;
    if (status.state == SANDBOX_RUNNING)
        fail(error, "it did not answer in %d seconds", START_SECONDS_MAX);
    else if (status.state == SANDBOX_OUT_OF_MEMORY)
        fail(error, "it used too much memory");
    else if (status.state == SANDBOX_LOST)
        fail(error, "its sandbox was stopped or frozen");
    else if (output.size > 0)
        fail(error, "%.*s", (int)MIN(output.size, OUTPUT_SHOWN_MAX), output.data);
    else
        fail(error, "it ended with %s %d", status.state == SANDBOX_EXITED ? "status" : "signal",
             status.code);
    buffer_free(&output);
    return fail_within(error, "cannot start %s (%s)", engine->options.build->target,
                       engine->options.build->variants[engine->options.binary].file);
}
