/* The parts of the init. It is linked with libc and libdw alone. */
#pragma once

#include <sys/types.h>

#include "worker/exec/sandbox/init/protocol.h"

/* Says on standard error what failed, with the text of errno, and returns false. */
bool print_failure(const char *action);

/* Returns the interpreter's process, which leads its own group, or -1 after print_failure(). */
pid_t interpreter_start(const InitArgs *args, char **words);

/* Of all the init's descendants. */
uint64_t memory_in_use(void);

uint64_t tmpdir_size(const char *folder);
void tmpdir_remove(const char *folder);

/* From now on every tgkill waits for the init to allow or refuse it. Returns the descriptor on
 * which the requests arrive, or -1. */
int signals_intercept(void);
void signals_decide(int requests);

/* Lets a traced thread go on from a stop. If that will kill it, its stack is written first. */
void tracer_resume(pid_t thread, int status);
