#include "worker/language/parser_process.h"

#include <errno.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "common/process.h"

static const char *const allowed_calls[] = {
    "recvfrom", "sendto", "brk", "mmap", "munmap", "mremap", "mprotect", "madvise", "exit_group",
};

static bool send_bytes(int socket, Text rest)
{
    while (rest.size > 0) {
        ssize_t sent = send(socket, rest.bytes, rest.size, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        rest = text_after(rest, (size_t)MAX(sent, 0));
    }
    return true;
}

static bool receive_bytes(int socket, char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t received = recv(socket, bytes + done, size - done, 0);
        if (received == 0 || (received < 0 && errno != EINTR))
            return false;
        done += (size_t)MAX(received, 0);
    }
    return true;
}

static bool send_message(int socket, Text message)
{
    return send_bytes(socket, (Text){(const char *)&message.size, sizeof message.size}) &&
           send_bytes(socket, message);
}

static bool receive_message(int socket, size_t size_max, Buffer *message)
{
    size_t size;
    buffer_clear(message);
    if (!receive_bytes(socket, (char *)&size, sizeof size) || size > size_max)
        return false;
    buffer_reserve(message, size);
    message->size = size;
    message->data[size] = '\0';
    return receive_bytes(socket, message->data, size);
}

/* The socket becomes the only descriptor. With every signal blocked, a fault is fatal, and Ctrl-C
 * is left to the parent. */
static bool confine(int socket)
{
    sigset_t all;
    sigfillset(&all);
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    bool ok = filter && sigprocmask(SIG_SETMASK, &all, NULL) == 0 &&
              prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0 &&
              dup2(socket, STDIN_FILENO) == STDIN_FILENO;
    closefrom(STDIN_FILENO + 1);
    for (size_t i = 0; ok && i < COUNT_OF(allowed_calls); i++) {
        int call = seccomp_syscall_resolve_name(allowed_calls[i]);
        ok = call < 0 || seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0) == 0;
    }
    return ok && seccomp_load(filter) == 0;
}

static _Noreturn void serve(const ParserProcess *process, int socket)
{
    Buffer request = {0};
    Buffer reply = {0};
    bool ok = confine(socket) && send_message(STDIN_FILENO, NO_TEXT);
    while (ok && receive_message(STDIN_FILENO, SIZE_MAX, &request)) {
        buffer_clear(&reply);
        process->answer(process->context, text_of_buffer(&request), &reply);
        ok = send_message(STDIN_FILENO, text_of_buffer(&reply));
    }
    _exit(0);
}

/* The child says that it is ready with an empty message. */
static bool start(ParserProcess *process, Buffer *greeting)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    pid_t child = fork();
    if (child == 0)
        serve(process, ends[1]);
    close(ends[1]);
    if (child < 0) {
        close(ends[0]);
        return false;
    }
    process->child = child;
    process->socket = ends[0];
    struct timeval timeout = {process->seconds};
    return setsockopt(process->socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0 &&
           setsockopt(process->socket, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0 &&
           receive_message(process->socket, 0, greeting);
}

ParserProcessOutcome parser_process_request(ParserProcess *process, Text request, Buffer *reply)
{
    ParserProcessOutcome outcome = PARSER_PROCESS_UNAVAILABLE;
    if (process->child || start(process, reply)) {
        errno = 0;
        if (send_message(process->socket, request) &&
            receive_message(process->socket, process->reply_size_max, reply))
            return PARSER_PROCESS_ANSWERED;
        outcome = errno == EAGAIN ? PARSER_PROCESS_TIMED_OUT : PARSER_PROCESS_CRASHED;
    }
    parser_process_close(process);
    return outcome;
}

void parser_process_close(ParserProcess *process)
{
    if (!process->child)
        return;
    close(process->socket);
    process_kill(process->child);
    process->child = 0;
}
