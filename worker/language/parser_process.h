/* A child process that serves requests under seccomp, so it can only compute. It runs third-party
 * code on untrusted input, where a crash or a hang must cost only that one request. */
#pragma once

#include <sys/types.h>

#include "common/text.h"

/* Fill in the first four fields. The child starts with the first request, as a copy of this
 * process, and again after a failure. It ends with the thread that started it. */
typedef struct {
    void (*answer)(void *context, Text request, Buffer *reply); /* runs in the child */
    void *context;
    int seconds;
    size_t reply_size_max;

    pid_t child; /* or 0 */
    int socket;
} ParserProcess;

typedef enum {
    PARSER_PROCESS_ANSWERED,
    PARSER_PROCESS_TIMED_OUT,
    PARSER_PROCESS_CRASHED,
    PARSER_PROCESS_UNAVAILABLE
} ParserProcessOutcome;

/* Replaces the reply, which is as untrusted as the request. */
ParserProcessOutcome parser_process_request(ParserProcess *process, Text request, Buffer *reply);
void parser_process_close(ParserProcess *process);
