/* Where every interpreter runs: no network, no other process, no home and no environment but the
 * one given; the build and the system's libraries to read; an empty working folder to write.
 *
 * Any thread may start a sandbox, and one at a time may use it. It dies with the process. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

#include "common/error.h"
#include "common/text.h"
#include "worker/target/build.h"

enum { SANDBOX_MEMORY_MAX = 2000 * 1024 * 1024 };

typedef struct Sandbox Sandbox;

typedef struct {
    int inside;
    int outside;
} Descriptor;

typedef struct {
    const char *folder; /* the build's */
    const Variant *binary;
    const char *const *environment; /* more of it, up to a NULL; or NULL */
    /* If set, it is put in a read-only file of this name, whose path is the last argument. */
    const char *script_name;
    const Buffer *script;
    /* 0, 1 and 2 are /dev/null unless they are given here. */
    const Descriptor *descriptors;
    size_t descriptor_count;
    /* If set, the name (no slash) of an existing POSIX shared memory object that it may open. */
    const char *shared_memory;
    size_t memory_limit; /* resident bytes, of all its processes together; 0 is no limit */
    /* The driver's server forks a child for the programs, so it alone may make processes. It must
     * put sandbox_child_filter() on each child. */
    bool serves_forks;
    /* Standard error goes to sandbox_read_errors(). It is emptied only while somebody waits. */
    bool keeps_errors;
    bool traces; /* for a binary that may have no sanitizer to print its stack */
} SandboxOptions;

typedef enum {
    SANDBOX_RUNNING,
    SANDBOX_EXITED,    /* `code` is the exit status */
    SANDBOX_SIGNALLED, /* `code` is the signal */
    SANDBOX_OUT_OF_MEMORY,
    SANDBOX_LOST, /* its init does not answer, so nothing is known of the interpreter */
} SandboxState;

typedef struct {
    SandboxState state;
    int code;
} SandboxStatus;

#define SANDBOX_REMEDY_PREFIX "\nTo get one: "

/* Whether this machine can make a sandbox. If not, the error says why, and after that prefix how to
 * get one. */
bool sandbox_check(Error *error);

typedef struct {
    const char *name;         /* "bubblewrap", "Landlock" or "seccomp" */
    bool is_traced;           /* The init intercepts calls with ptrace, which is slower. */
    Error without_namespaces; /* why bubblewrap does not start, or "" */
} SandboxMethod;

/* The one in use, once sandbox_check() has succeeded. */
const SandboxMethod *sandbox_method(void);
/* What would let bubblewrap start, and the init trace its interpreter; NULL if nothing is known. */
const char *sandbox_remedy_for_namespaces(void);
const char *sandbox_remedy_for_tracing(void);

/* Returns once the binary has been executed. Its file may also be an absolute path. The caller
 * keeps its descriptors, and may close them. */
Sandbox *sandbox_start(const SandboxOptions *options, Error *error);
/* Whether its init is stopped or frozen. This asks once a second, and waits some seconds for the
 * reply. Without an init there is no memory limit, and abort() hangs. */
bool sandbox_is_lost(Sandbox *sandbox);
/* Asks that, and waits at most this long for the end. The limits hold even if nobody waits. */
SandboxStatus sandbox_wait(Sandbox *sandbox, int milliseconds);
/* Waits at most this long for a descriptor of the caller's. Returns whether it is ready. */
bool sandbox_poll(Sandbox *sandbox, struct pollfd awaited, int milliseconds);
/* Appends the end of standard error, and then the stack if a signal ended a traced interpreter. */
void sandbox_read_errors(Sandbox *sandbox, Buffer *text);
void sandbox_clear_errors(Sandbox *sandbox);
/* Sends the interpreter SIGABRT. */
void sandbox_abort(Sandbox *sandbox);
/* Kills all that runs inside, and frees the sandbox. */
void sandbox_stop(Sandbox *sandbox);

/* The seccomp program (an array of struct sock_filter) that forbids new processes and execve. */
bool sandbox_child_filter(Text *program, Error *error);
