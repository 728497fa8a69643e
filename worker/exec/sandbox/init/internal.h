/* The parts of the init. It is linked with libc and libdw alone. */
#pragma once

#include <sys/types.h>

#include "worker/exec/sandbox/init/protocol.h"

extern int failure_descriptor;
/* Says there what failed, with the text of errno, and returns false. */
bool print_failure(const char *action);

typedef struct {
    pid_t process; /* which leads its own group */
    int listener;  /* for seccomp's notifications, or -1 */
} Interpreter;

bool interpreter_start(Interpreter *interpreter, const InitArgs *args, char **words);
/* In a fork of the init. It sends its listener through `channel`, and then a byte if it fails. */
_Noreturn void confine_and_execute(const InitArgs *args, char **words, pid_t init, int channel);

/* Sends a packet of no bytes that carries the descriptor. */
bool descriptor_send(int socket, int descriptor);
/* Returns the size of the packet. Sets `descriptor` if one came with it, and else to -1. */
ssize_t descriptor_receive(int socket, int *descriptor);

enum { STAT_THREADS = 20, STAT_RESIDENT_PAGES = 24, STAT_CODE_START = 26, PROC_TEXT_SIZE = 1024 };

/* Reads the start of /proc/PROCESS/NAME, which is "" on failure. */
void proc_read(pid_t process, const char *name, char text[PROC_TEXT_SIZE]);
uint64_t proc_stat_field(const char *stat, int field);
bool proc_has_thread(pid_t process, pid_t thread);
/* Returns a descriptor of the thread's memory, or -1. */
int proc_open_memory(pid_t thread);

/* Of all the init's descendants. */
uint64_t memory_in_use(void);

uint64_t tmpdir_size(const InitArgs *args);
void tmpdir_remove(const char *folder);

/* An intercepted system call, and what becomes of it. */
typedef struct {
    pid_t thread;
    long number;
    uint64_t arguments[5];
} Call;

typedef struct {
    enum { VERDICT_PROCEED, VERDICT_RETURN, VERDICT_FILE } kind;
    int value; /* the result, which may be -errno; or a file to hand over and to close */
    bool closes_on_exec;
} Verdict;

bool broker_read_rules(void);
Verdict broker_decide(const Call *call);

/* Loads the method's filter, and returns the descriptor on which its calls arrive, or -1. */
int notify_listen(const InitArgs *args);
void notify_answer(int listener);

/* Opens INIT_DELIVERY, for the interpreter to inherit. */
bool traced_calls_open(void);
/* Each of these two lets a thread go on: from its seccomp stop, and from the end of that call. */
void traced_call_begin(pid_t thread);
void traced_call_end(pid_t thread);
void traced_call_forget(pid_t ended_thread);

bool tracer_attach(const InitArgs *args, pid_t process);
/* Lets a traced thread go on from a stop. If that will kill it, its stack may be written first. */
void tracer_resume(const InitArgs *args, pid_t thread, int status);
