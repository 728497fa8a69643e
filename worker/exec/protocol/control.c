#include "worker/exec/protocol/control.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/containers.h"

enum {
    STEP_MILLISECONDS = 10,
    /* For an interpreter that uses no processor time: it is blocked, or the machine is busy. */
    IDLE_GRACE_MILLISECONDS = 5000,
    CHUNK_SIZE = 64 * 1024,
    RECEIVED_SIZE_MAX = 2 * 1024 * 1024,
};

void control_init(Control *control, Engine *engine)
{
    *control = (Control){engine, .socket = -1, .script = -1, .printed = -1};
}

void control_close(Control *control)
{
    const int descriptors[] = {control->socket, control->script, control->printed};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    buffer_free(&control->received);
    control_init(control, control->engine);
}

bool control_start(Control *control, int input, int output, const Descriptor *more, size_t count,
                   Error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(error, "cannot make a socket for the interpreter");
    control->socket = ends[0];
    /* The kernel then says who wrote, which is the only way to its id in another namespace. */
    setsockopt(control->socket, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));

    Descriptor *descriptors = NULL;
    arrput(descriptors, ((Descriptor){input, ends[1]}));
    arrput(descriptors, ((Descriptor){output, ends[1]}));
    for (size_t i = 0; i < count; i++)
        arrput(descriptors, more[i]);
    SandboxOptions options = control->engine->sandbox_options;
    options.descriptors = descriptors;
    options.descriptor_count = arrlenu(descriptors);
    control->engine->sandbox = sandbox_start(&options, error);
    arrfree(descriptors);
    close(ends[1]);
    control_set_limit(control, START_SECONDS_MAX * 1000);
    return control->engine->sandbox;
}

uint64_t control_microseconds(const Control *control)
{
    clockid_t clock;
    struct timespec used;
    if (control->process <= 0 || clock_getcpuclockid(control->process, &clock) != 0 ||
        clock_gettime(clock, &used) != 0)
        return 0;
    return (uint64_t)used.tv_sec * 1000000 + (uint64_t)used.tv_nsec / 1000;
}

void control_set_limit(Control *control, uint32_t milliseconds)
{
    control->limit_milliseconds = milliseconds;
    control->polls = 0;
    control->last_poll_time = clock_microseconds();
}

/* Counting polls and not the clock, a worker that was suspended sees no hang. */
static bool has_time_left(Control *control)
{
    uint64_t used = control_microseconds(control);
    control->last_poll_time = clock_microseconds();
    if (control->polls++ == 0)
        control->first_poll_microseconds = used;
    return !engine_is_cancelled(control->engine) &&
           used < control->first_poll_microseconds + control->limit_milliseconds * 1000ULL &&
           (uint64_t)control->polls * STEP_MILLISECONDS <
               (uint64_t)control->limit_milliseconds + IDLE_GRACE_MILLISECONDS;
}

bool control_await_end(Control *control)
{
    do
        control->engine->status = sandbox_wait(control->engine->sandbox, STEP_MILLISECONDS);
    while (control->engine->status.state == SANDBOX_RUNNING && has_time_left(control));
    return false;
}

static bool await_socket(Control *control, short event)
{
    while (!sandbox_poll(control->engine->sandbox, (struct pollfd){control->socket, event},
                         STEP_MILLISECONDS)) {
        control->engine->status = sandbox_wait(control->engine->sandbox, 0);
        if (control->engine->status.state != SANDBOX_RUNNING || !has_time_left(control))
            return false;
    }
    return true;
}

bool control_send(Control *control, Text text)
{
    while (text.size > 0) {
        ssize_t sent = send(control->socket, text.bytes, text.size, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent >= 0)
            text = text_after(text, (size_t)sent);
        else if (errno != EAGAIN)
            return control_await_end(control);
        else if (!await_socket(control, POLLOUT))
            return false;
    }
    return true;
}

static ssize_t receive(Control *control)
{
    Buffer *received = &control->received;
    buffer_reserve(received, CHUNK_SIZE);
    /* With room for nothing but the sender, the kernel drops any descriptor that is sent along. */
    _Alignas(struct cmsghdr) char about[CMSG_SPACE(sizeof(struct ucred))];
    struct msghdr message = {
        .msg_iov = &(struct iovec){received->data + received->size, CHUNK_SIZE},
        .msg_iovlen = 1,
        .msg_control = about,
        .msg_controllen = sizeof about,
    };
    ssize_t got = recvmsg(control->socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (got <= 0)
        return got;
    received->size += (size_t)got;
    received->data[received->size] = '\0';
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header && header->cmsg_type == SCM_CREDENTIALS)
        control->process = ((const struct ucred *)CMSG_DATA(header))->pid;
    return got;
}

bool control_receive(Control *control)
{
    Buffer *received = &control->received;
    if (received->size > RECEIVED_SIZE_MAX) {
        memmove(received->data, received->data + received->size - RECEIVED_SIZE_MAX / 2,
                RECEIVED_SIZE_MAX / 2);
        buffer_truncate(received, RECEIVED_SIZE_MAX / 2);
    }
    /* A script that prints without end never lets a poll run out. */
    if (clock_microseconds() - control->last_poll_time > STEP_MILLISECONDS * 1000UL) {
        control->engine->status = (SandboxStatus){SANDBOX_RUNNING};
        if (!has_time_left(control))
            return false;
    }
    return await_socket(control, POLLIN) && (receive(control) > 0 || control_await_end(control));
}
