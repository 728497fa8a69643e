/* The protocol `lines`, for a prebuilt binary: a short script of the target's reads requests from
 * standard input, a line each, and prints a closing line after each. docs/reference/protocols.md
 * has the format.
 */
#include <unistd.h>

#include "worker/exec/protocol/external.h"
#include "worker/exec/protocol/wrapper.h"

#define READY "<ready>\n"

static bool await_ready(Control *control)
{
    const Buffer *received = &control->received;
    size_t size = strlen(READY);
    buffer_clear(&control->received);
    while (received->size < size ||
           memcmp(received->data + received->size - size, READY, size) != 0)
        if (!control_receive(control))
            return false;
    return true;
}

static bool start(Control *control, Error *error)
{
    return control_start(control, STDIN_FILENO, STDOUT_FILENO, NULL, 0, error) &&
           (await_ready(control) || engine_fail(control->engine, error));
}

static bool evaluate(Control *control, Text source, Buffer *printed)
{
    Buffer *request = printed;
    buffer_clear(request);
    buffer_add_string(request, "run ");
    percent_encode(source, request);
    buffer_add_byte(request, '\n');
    if (!control_send(control, text_of_buffer(request)) || !await_ready(control))
        return false;
    buffer_clear(printed);
    buffer_add_text(printed, text_of_buffer(&control->received));
    return true;
}

static bool renew(Control *control)
{
    return control_send(control, text_of("renew\n")) && await_ready(control);
}

Engine *engine_for_lines(void)
{
    static const ExternalProtocol protocol = {start, evaluate, renew};
    return engine_for_external(&protocol);
}
