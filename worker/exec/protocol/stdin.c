/* For a ready binary that knows no protocol: a short script of the target's reads orders from
 * standard input, a line each, and prints a closing line after each. docs/reprl.md has the format.
 */
#include <unistd.h>

#include "worker/exec/protocol/external.h"
#include "worker/exec/protocol/wrapper.h"

#define READY "<ready>\n"

static bool hear_ready(Engine *engine)
{
    const Buffer *heard = &engine->heard;
    size_t size = strlen(READY);
    buffer_clear(&engine->heard);
    while (heard->size < size || memcmp(heard->data + heard->size - size, READY, size) != 0)
        if (!engine_hear(engine))
            return false;
    return true;
}

static bool start(Engine *engine, Error *error)
{
    return engine_start(engine, &(EngineOptions){STDIN_FILENO, STDOUT_FILENO}, error) &&
           (hear_ready(engine) || engine_fail(engine, error));
}

static bool evaluate(Engine *engine, Text source, Buffer *printed)
{
    Buffer *order = printed;
    buffer_clear(order);
    buffer_add_string(order, "run ");
    percent_encode(source, order);
    buffer_add_byte(order, '\n');
    if (!engine_send(engine, text_of_buffer(order)) || !hear_ready(engine))
        return false;
    buffer_clear(printed);
    buffer_add_text(printed, text_of_buffer(&engine->heard));
    return true;
}

static bool renew(Engine *engine)
{
    return engine_send(engine, text_of("renew\n")) && hear_ready(engine);
}

static void open_session(Executor *executor)
{
    static const ExternalProtocol protocol = {start, evaluate, renew};
    external_open(executor, &protocol);
}

const ProtocolMethods lines_protocol = {open_session, external_run, external_close};
