/* What the protocols without a driver share. Each can only have an interpreter evaluate source; the
 * language's wrapper does the rest of a driver's work, and this keeps the interpreter fit. */
#pragma once

#include "worker/exec/protocol/control.h"

typedef struct {
    /* Starts the engine, and waits until it is ready. */
    bool (*start)(Engine *engine, Error *error);
    /* Replaces `printed`. Returns false as the engine's own calls do. */
    bool (*evaluate)(Engine *engine, Text source, Buffer *printed);
    /* Optional: gets a new global scope, which is quicker than a new process. */
    bool (*renew)(Engine *engine);
} ExternalProtocol;

/* The parts of a ProtocolMethods. */
void external_open(Executor *executor, const ExternalProtocol *protocol);
size_t external_run(Executor *executor, Run *runs, size_t count, Error *error);
void external_close(Executor *executor);
