#include "worker/exec/protocol/control.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/containers.h"
#include "worker/exec/sanitizer_options.h"

enum {
    STEP_MILLISECONDS = 10,
    /* For an interpreter that uses no processor time: it is blocked, or the machine is busy. */
    IDLE_GRACE_MILLISECONDS = 5000,
    CHUNK_SIZE = 64 * 1024,
    HEARD_SIZE_MAX = 2 * 1024 * 1024,
};

void engine_init(Engine *engine, Executor *executor)
{
    *engine = (Engine){
        executor, .control = -1, .script = -1, .printed = -1, .edge_map = -1,
    };
}

void engine_stop(Engine *engine)
{
    sandbox_stop(engine->sandbox);
    const int descriptors[] = {engine->control, engine->script, engine->printed, engine->edge_map};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    buffer_free(&engine->heard);
    engine_init(engine, engine->executor);
}

static bool start_sandbox(Engine *engine, const EngineOptions *plan, int far_end, Error *error)
{
    const ExecutorOptions *orders = &engine->executor->plan;
    Descriptor *descriptors = NULL;
    arrput(descriptors, ((Descriptor){plan->input, far_end}));
    arrput(descriptors, ((Descriptor){plan->output, far_end}));
    for (size_t i = 0; i < plan->descriptor_count; i++)
        arrput(descriptors, plan->descriptors[i]);
    char *asan_options = executor_asan_options(engine->executor);
    char *memory = plan->shared_memory ? string_format("SHM_ID=/%s", plan->shared_memory) : NULL;
    SandboxOptions sandbox = {
        .folder = orders->build->folder,
        .binary = &orders->build->variants[orders->binary],
        .environment = (const char *[]){asan_options, UBSAN_VARIABLE, memory, NULL},
        .descriptors = descriptors,
        .descriptor_count = arrlenu(descriptors),
        .shared_memory = plan->shared_memory,
        .memory_limit = SANDBOX_MEMORY_MAX,
        .keeps_errors = true,
        .traces = true,
    };
    engine->sandbox = sandbox_start(&sandbox, error);
    free(memory);
    free(asan_options);
    arrfree(descriptors);
    return engine->sandbox != NULL;
}

bool engine_start(Engine *engine, const EngineOptions *plan, Error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(error, "cannot make a socket for the interpreter");
    engine->control = ends[0];
    /* The kernel then says who wrote, which is the only way to its id in another namespace. */
    setsockopt(engine->control, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
    bool ok = start_sandbox(engine, plan, ends[1], error);
    close(ends[1]);
    engine_allow(engine, START_SECONDS_MAX * 1000);
    return ok;
}

uint64_t engine_microseconds(const Engine *engine)
{
    clockid_t clock;
    struct timespec used;
    if (engine->process <= 0 || clock_getcpuclockid(engine->process, &clock) != 0 ||
        clock_gettime(clock, &used) != 0)
        return 0;
    return (uint64_t)used.tv_sec * 1000000 + (uint64_t)used.tv_nsec / 1000;
}

void engine_allow(Engine *engine, uint32_t milliseconds)
{
    engine->allowed_milliseconds = milliseconds;
    engine->polls = 0;
    engine->last_poll_time = clock_microseconds();
}

/* Counting polls and not the clock, a worker that was suspended sees no hang. */
static bool has_time_left(Engine *engine)
{
    uint64_t used = engine_microseconds(engine);
    engine->last_poll_time = clock_microseconds();
    if (engine->polls++ == 0)
        engine->first_poll_microseconds = used;
    return !executor_is_stopping(engine->executor) &&
           used < engine->first_poll_microseconds + engine->allowed_milliseconds * 1000ULL &&
           (uint64_t)engine->polls * STEP_MILLISECONDS <
               (uint64_t)engine->allowed_milliseconds + IDLE_GRACE_MILLISECONDS;
}

bool engine_await_end(Engine *engine)
{
    do
        engine->status = sandbox_wait(engine->sandbox, STEP_MILLISECONDS);
    while (engine->status.state == SANDBOX_RUNNING && has_time_left(engine));
    return false;
}

static bool await_socket(Engine *engine, short event)
{
    while (!sandbox_poll(engine->sandbox, (struct pollfd){engine->control, event},
                         STEP_MILLISECONDS)) {
        engine->status = sandbox_wait(engine->sandbox, 0);
        if (engine->status.state != SANDBOX_RUNNING || !has_time_left(engine))
            return false;
    }
    return true;
}

bool engine_send(Engine *engine, Text text)
{
    while (text.size > 0) {
        ssize_t sent = send(engine->control, text.bytes, text.size, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent >= 0)
            text = text_after(text, (size_t)sent);
        else if (errno != EAGAIN)
            return engine_await_end(engine);
        else if (!await_socket(engine, POLLOUT))
            return false;
    }
    return true;
}

static ssize_t receive(Engine *engine)
{
    Buffer *heard = &engine->heard;
    buffer_reserve(heard, CHUNK_SIZE);
    /* With room for nothing but the sender, the kernel drops any descriptor that is sent along. */
    _Alignas(struct cmsghdr) char about[CMSG_SPACE(sizeof(struct ucred))];
    struct msghdr message = {
        .msg_iov = &(struct iovec){heard->data + heard->size, CHUNK_SIZE},
        .msg_iovlen = 1,
        .msg_control = about,
        .msg_controllen = sizeof about,
    };
    ssize_t got = recvmsg(engine->control, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (got <= 0)
        return got;
    heard->size += (size_t)got;
    heard->data[heard->size] = '\0';
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header && header->cmsg_type == SCM_CREDENTIALS)
        engine->process = ((const struct ucred *)CMSG_DATA(header))->pid;
    return got;
}

bool engine_hear(Engine *engine)
{
    Buffer *heard = &engine->heard;
    if (heard->size > HEARD_SIZE_MAX) {
        memmove(heard->data, heard->data + heard->size - HEARD_SIZE_MAX / 2, HEARD_SIZE_MAX / 2);
        buffer_truncate(heard, HEARD_SIZE_MAX / 2);
    }
    /* A script that prints without end never lets a poll run out. */
    if (clock_microseconds() - engine->last_poll_time > STEP_MILLISECONDS * 1000UL) {
        engine->status = (SandboxStatus){SANDBOX_RUNNING};
        if (!has_time_left(engine))
            return false;
    }
    return await_socket(engine, POLLIN) && (receive(engine) > 0 || engine_await_end(engine));
}

bool engine_fail(const Engine *engine, Error *error)
{
    Buffer output = {0};
    sandbox_read_errors(engine->sandbox, &output);
    output_fail(text_of_buffer(&output), engine->executor, engine->status, error);
    buffer_free(&output);
    return false;
}
