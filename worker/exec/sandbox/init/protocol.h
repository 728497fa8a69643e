/* The init is a small program, embedded in Specular, that is the first process of every sandbox.
 * It starts the interpreter under its limits, watches its memory, tells exactly how it ended, and
 * kills it when the worker's end of its socket closes, as it does however the worker dies.
 *
 * Its arguments are the interpreter's environment and then its command. Without a command it only
 * tries the confinement. It explains a failure on its standard error, and writes there the stack
 * of an interpreter that it traces. */
#pragma once

#include <limits.h>
#include <linux/filter.h>
#include <stdbool.h>
#include <stdint.h>

/* The descriptors that the init starts with. */
enum {
    INIT_ERRORS = 2,
    INIT_IMAGE,
    INIT_SOCKET, /* packets: InitArgs come in, then InitRequests; InitReport go out */
    INIT_RULESET,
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
};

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
    /* If set, there are no namespaces: INIT_RULESET is a Landlock ruleset, and this temporary
     * folder is the init's to bound and to remove. */
    char folder[PATH_MAX];
    unsigned short filter_length;
    struct sock_filter filter[INIT_FILTER_MAX];
} InitArgs;

typedef enum { INIT_ABORT, INIT_PING } InitRequest;

typedef enum { INIT_STARTED, INIT_PONG, INIT_ENDED, INIT_OUT_OF_MEMORY } InitEvent;

typedef struct {
    InitEvent event;
    int wait_status;
} InitReport;
