/* What the protocols without a driver share. Each can only have an interpreter evaluate source. The
 * language's wrapper does the rest of a driver's work, and this keeps the interpreter fit for use.
 */
#pragma once

#include "worker/exec/protocol/control.h"

typedef struct {
    /* Starts the interpreter, and waits until it is ready. */
    bool (*start)(Control *control, Error *error);
    /* Replaces `printed`. Returns false as the calls of control.h do. */
    bool (*evaluate)(Control *control, Text source, Buffer *printed);
    /* Optional: gets a new global scope, which is quicker than a new process. */
    bool (*renew)(Control *control);
} ExternalProtocol;

Engine *engine_for_external(const ExternalProtocol *protocol);
