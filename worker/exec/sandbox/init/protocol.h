/* The init is a small program, embedded in Specular, that is the first process of every sandbox.
 * It starts the interpreter under its limits, watches its memory, tells exactly how it ended, and
 * kills it when the worker's end of its socket closes, as it does however the worker dies.
 *
 * Its arguments are the interpreter's environment and then its command. Without a command it only
 * tries the confinement, and reports status 0 if that holds. It explains a failure on its standard
 * error, and writes there the stack of an interpreter that it traces. */
#pragma once

#include <limits.h>
#include <linux/filter.h>
#include <stdbool.h>
#include <stdint.h>

/* The descriptors that the init starts with. */
enum {
    INIT_ERRORS = 2,
    INIT_IMAGE,
    INIT_SOCKET,  /* packets: InitArgs come in, then InitRequests; InitReport go out */
    INIT_RULESET, /* Landlock's, or for the broker a file of: a PathAccess byte, a path, a NUL */
    INIT_SCRIPT,
    INIT_FIRST_PASSED, /* those that it passes on to the interpreter follow */
};

enum {
    INIT_PASSED_MAX = 16,
    INIT_FILTER_MAX = 1024,
    SANDBOX_OPEN_FILES_MAX = 256,
    SANDBOX_FILE_SIZE_MAX = 16 << 20,
    SANDBOX_FOLDER_SIZE_MAX = 32 << 20,
    SANDBOX_STACK_SIZE = 8 << 20,
    /* The socket by which a tracing broker hands over files. It is past the interpreter's limit, so
     * no other file can take its number. */
    INIT_DELIVERY = SANDBOX_OPEN_FILES_MAX,
};

/* What keeps the interpreter from the machine's files. */
typedef enum { CONFINE_NAMESPACES, CONFINE_LANDLOCK, CONFINE_BROKER, CONFINE_COUNT } Confinement;

/* How a call that a seccomp program cannot judge gets to the init. */
typedef enum { INTERCEPT_NONE, INTERCEPT_NOTIFY, INTERCEPT_TRACE, INTERCEPT_COUNT } Interception;

/* Of a file, or of a folder with all that it holds. */
typedef enum {
    PATH_READ = 1,
    PATH_RUN,
    PATH_WRITE,
    PATH_WORK, /* plain files may also be made and removed */
} PathAccess;

typedef struct {
    unsigned short length;
    struct sock_filter code[INIT_FILTER_MAX];
} InitFilter;

/* What the temporary folder of a sandbox without namespaces holds. */
#define INIT_WORKING_FOLDER "work"
#define INIT_SCRIPT_FOLDER "script"

/* The kind of crash follows, as in a sanitizer's report. */
#define INIT_STACK_HEADER "ERROR: fatal signal: "

typedef struct {
    uint64_t memory_limit; /* 0: none */
    bool traces;
    int environment_count;
    int passed_count;
    int passed[INIT_PASSED_MAX]; /* the number that each has in the interpreter */
    Confinement confinement;
    Interception interception;
    /* Where there are no namespaces, a temporary one that is the init's to bound and to remove. */
    char folder[PATH_MAX];
    InitFilter filter, method_filter;
    /* An execve with this as a fourth argument is the init's own, and is not intercepted. */
    uint64_t execve_key;
} InitArgs;

typedef enum { INIT_ABORT, INIT_PING } InitRequest;

typedef enum { INIT_STARTED, INIT_PONG, INIT_ENDED, INIT_OUT_OF_MEMORY } InitEvent;

typedef struct {
    InitEvent event;
    int wait_status;
} InitReport;
