/* The runtime as a library that is preloaded into an interpreter's own, unmodified command. That
 * command runs the language's loop, which reads requests from standard input and prints replies.
 *
 *     streams.c       takes the place of standard input and output, so neither costs a system call
 *     loop.c          drives the loop, and offers it to the rest of the runtime as an Interpreter
 *     reset.c         chooses how the interpreter is reset between scripts
 *     threads.c       stops the interpreter's other threads, so that it is safe to fork
 *     faults.c        keeps the fault signals from the interpreter, and reports a crash
 *     flags.c         drops the flags of libc's calls that would defeat the runtime, and spares a
 * slow one edges.c         fast only: finds the modules that have edges breakpoints.c   fast only:
 * coverage of code without counters edge_guards.c   fast only: keeps Fuzzilli's coverage going
 * without REPRL guard_malloc.c  sanitized only: finds heap errors in a binary without ASan
 *
 * What the rest of the runtime calls is declared in runtime.h. */
#pragma once

#include "worker/driver/preload/module_table.h"
#include "worker/driver/runtime.h"

/* Called before the interpreter's main(). */
void loop_open(void);
/* Either may hand control to the runtime, and return much later or in another process. */
size_t loop_read(char *bytes, size_t size);
void loop_write(const char *bytes, size_t size);
/* Whether the loop, which has no other way to read, is now asking the clock for its request. */
bool loop_reads_clock(void);
/* Before each request: a script may have read standard input to its end. */
void streams_clear_end(void);

/* Whether children are forked from an interpreter that has other threads. */
bool reset_loses_threads(void);
void threads_stop_others(void);

/* sigaction() by name is ours or ASan's, and both keep the fault signals to themselves. */
int libc_sigaction(int signal, const struct sigaction *action, struct sigaction *old);

void breakpoints_open(const ModuleTable *table);
/* `code` is where the segment was loaded. */
void breakpoints_add_code(const Segment *segment, uint8_t *code);
void edge_guards_add(uint32_t *guards, size_t count);

/* A report has the form of a sanitizer's, and ends the process as that does. */
void report_begin(void);
__attribute__((format(printf, 1, 2))) void report_print(const char *format, ...);
_Noreturn void report_end(void);

/* If a fault was in a guard page or a freed chunk, it reports that and does not return. */
void guard_explain_fault(const char *address, bool is_write);
