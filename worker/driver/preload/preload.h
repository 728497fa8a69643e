/* The runtime as a library that is preloaded into an interpreter's own, unmodified command. That
 * command runs the language's loop, which reads requests from standard input and prints replies.
 *
 *     streams.c   takes the place of standard input and output, so that neither costs a system call
 *     loop.c      drives the loop, and offers it to the rest of the runtime as an Interpreter
 */
#pragma once

#include "worker/driver/runtime.h"

/* Called before the interpreter's main(). */
void loop_open(void);
/* Either may hand control to the runtime, and return much later or in another process. */
size_t loop_read(char *bytes, size_t size);
void loop_write(const char *bytes, size_t size);
