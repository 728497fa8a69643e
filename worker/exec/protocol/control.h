/* The socket over which an interpreter without a driver is told what to run. Such an interpreter
 * cannot time its scripts, so that is done here, by the processor time that it uses. */
#pragma once

#include <sys/types.h>

#include "worker/exec/protocol/protocol.h"

/* A descriptor that is not open is -1. */
typedef struct {
    Engine *engine;
    int socket;
    int script, printed; /* REPRL's two files */
    pid_t process;
    Buffer received;

    uint32_t limit_milliseconds;
    uint32_t polls;
    uint64_t first_poll_microseconds; /* of its processor time */
    uint64_t last_poll_time;
} Control;

void control_init(Control *control, Engine *engine);
/* Starts the interpreter with the socket as its descriptors `input` and `output`, and with more. */
bool control_start(Control *control, int input, int output, const Descriptor *more, size_t count,
                   Error *error);
/* Closes all its descriptors. It may then be started again. */
void control_close(Control *control);

/* Sets the time limit of all that is sent and received from now on. */
void control_set_limit(Control *control, uint32_t milliseconds);
/* These return false, and set the engine's status, if the interpreter ends, its time runs out or
 * the executor is stopped. */
bool control_send(Control *control, Text text);
/* Adds to `received`. */
bool control_receive(Control *control);
bool control_await_end(Control *control);

/* The processor time that it has used; 0 until it has sent something. While it runs, this lags. */
uint64_t control_microseconds(const Control *control);
