/* Waiting for a child process that may be stopped or frozen, and so may never end. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Reaps the child if it ends within about this time. */
bool process_await(pid_t child, int milliseconds);
/* Kills and reaps the child, and its group if it leads one. A frozen cgroup can put off even that,
 * and a later call then reaps it. */
void process_kill(pid_t child);
