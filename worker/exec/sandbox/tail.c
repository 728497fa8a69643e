#include "worker/exec/sandbox/tail.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/memory.h"

enum { KEPT_SIZE = 96 * 1024, PIPE_SIZE = 64 * 1024 };

int tail_open(Tail *tail, Error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        fail_errno(error, "cannot make a pipe for the interpreter's output");
        return -1;
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_SIZE); /* so that one read empties it */
    tail->pipe = ends[0];
    return ends[1];
}

static void close_pipe(Tail *tail)
{
    if (tail->pipe >= 0)
        close(tail->pipe);
    tail->pipe = -1;
}

void tail_close(Tail *tail)
{
    close_pipe(tail);
    buffer_free(&tail->text);
}

Text tail_read(Tail *tail)
{
    Buffer *text = &tail->text;
    char bytes[PIPE_SIZE];
    ssize_t size = tail->pipe >= 0 ? read(tail->pipe, bytes, sizeof bytes) : 0;
    if (size == 0)
        close_pipe(tail);
    buffer_add(text, bytes, (size_t)MAX(size, 0));
    if (text->size > KEPT_SIZE) {
        memmove(text->data, text->data + text->size - KEPT_SIZE, KEPT_SIZE);
        buffer_truncate(text, KEPT_SIZE);
    }
    return text_of_buffer(text);
}

void tail_clear(Tail *tail)
{
    tail_read(tail);
    buffer_clear(&tail->text);
}

bool tail_follow(Tail *tail, struct pollfd awaited, int milliseconds)
{
    uint64_t start = clock_microseconds();
    int left = milliseconds;
    do {
        struct pollfd sources[] = {awaited, {tail->pipe, POLLIN}};
        if (poll(sources, COUNT_OF(sources), left) < 0 && errno != EINTR)
            return false;
        if (sources[1].revents)
            tail_read(tail);
        if (sources[0].revents)
            return true;
        left = milliseconds - (int)((clock_microseconds() - start) / 1000);
    } while (left > 0);
    return false;
}
