/* A driver calls into its interpreter, but here the interpreter calls us, from inside a read or a
 * write. So the two are coroutines: the runtime runs on a stack of its own, and each of its
 * operations resumes the interpreter until the loop has printed its reply. */
#undef _FORTIFY_SOURCE /* which refuses a jump to another stack */
#include <dlfcn.h>
#include <errno.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <ucontext.h>
#include <unistd.h>

#include "worker/driver/preload/preload.h"

#define REPLY_START "<specular:"
#define REPLY_END "<specular:end>"

enum {
    RUNTIME_STACK_SIZE = 1024 * 1024,
    GUARD_SIZE = 64 * 1024,
    OUTPUT_SIZE = 2 * SHM_REPLY_MAX,
    SIZE_DIGITS = 8,
};

typedef enum {
    LOOP_REQUEST_LOAD = 'l',
    LOOP_REQUEST_RUN = 'r',
    LOOP_REQUEST_RUN_FOR_QUERY = 'R', /* a query will follow, and must see the script's variables */
    LOOP_REQUEST_QUERY = 'q',
    LOOP_REQUEST_FORGET = 'f',
} LoopRequest;

typedef enum {
    LOOP_STARTING,
    LOOP_BUSY,   /* it has a request, and reads nothing after that */
    LOOP_IDLE,   /* it has replied, and its next read is for another request */
    LOOP_ENDING, /* its input has ended */
    LOOP_ENDED,  /* the interpreter has called exit() */
} LoopState;

/* By the first letter of the loop's greeting. */
typedef enum { FRAMING_SIZED = 's', FRAMING_LINES = 'l', FRAMING_CLOCK = 'c' } LoopFraming;

/* Restoring the snapshot puts all this back, and so the place where the interpreter waits. */
static struct {
    LoopState state;
    LoopFraming framing;
    bool has_read;
    jmp_buf interpreter, runtime;
    /* ASan's own would take the runtime's stack for an error. */
    typeof(_longjmp) *jump;
    char *stack_bottom; /* of the interpreter, where it last gave up control */
    char *saved_stack;  /* from there up, if the stack must be put back before it is resumed */

    Range input; /* what is left of the request */
    char *request;
    char *output; /* the last of what it has printed since the request */
    size_t output_size;
} loop;

static __attribute__((noinline)) char *stack_pointer(void)
{
    return __builtin_frame_address(0);
}

static void start_runtime(void);

static void yield_to_runtime(void)
{
    loop.stack_bottom = stack_pointer();
    if (_setjmp(loop.interpreter))
        return;
    if (loop.jump)
        loop.jump(loop.runtime, 1);
    start_runtime();
}

static void resume_interpreter(void)
{
    if (loop.saved_stack)
        memcpy(loop.stack_bottom, loop.saved_stack, (size_t)(driver_stack_top - loop.stack_bottom));
    loop.saved_stack = NULL;
    if (!_setjmp(loop.runtime))
        loop.jump(loop.interpreter, 1);
}

size_t loop_read(char *bytes, size_t size)
{
    loop.has_read = true;
    if (loop.state == LOOP_IDLE)
        yield_to_runtime();
    size = MIN(size, (size_t)(loop.input.end - loop.input.start));
    if (size > 0)
        memcpy(bytes, loop.input.start, size);
    loop.input.start += size;
    return size;
}

bool loop_reads_clock(void)
{
    return loop.framing == FRAMING_CLOCK &&
           (loop.state == LOOP_IDLE || loop.input.start < loop.input.end);
}

/* Not by memcmp(), whose constants would go into the dictionary. */
static bool output_ends_with(const char *text)
{
    size_t size = strlen(text);
    return loop.output_size >= size &&
           memmem(loop.output + loop.output_size - size, size, text, size);
}

void loop_write(const char *bytes, size_t size)
{
    if (loop.state == LOOP_IDLE && !loop.has_read &&
        memmem(bytes, size, REPLY_END, strlen(REPLY_END))) {
        errno = EPROTO;
        driver_die("hand requests to a loop that reads in none of the ways that it knows");
    }
    if (loop.state != LOOP_STARTING && loop.state != LOOP_BUSY)
        return;
    size_t skipped = size - MIN(size, SHM_REPLY_MAX);
    size -= skipped;
    if (loop.output_size + size > OUTPUT_SIZE) {
        memmove(loop.output, loop.output + loop.output_size - SHM_REPLY_MAX, SHM_REPLY_MAX);
        loop.output_size = SHM_REPLY_MAX;
    }
    memcpy(loop.output + loop.output_size, bytes + skipped, size);
    loop.output_size += size;
    if (output_ends_with(REPLY_END "\n")) {
        loop.output_size -= strlen(REPLY_END "\n");
        loop.state = LOOP_IDLE;
        yield_to_runtime();
    }
}

/* A script that exits ends the process, as under a driver. */
static void on_interpreter_exit(void)
{
    if (loop.state == LOOP_IDLE || loop.state == LOOP_ENDING) {
        loop.state = LOOP_ENDED;
        yield_to_runtime();
    }
}

/* Returns the text of the reply, and the line that raised or -1. */
static Range read_reply(int *line)
{
    char *start = loop.output, *end = loop.output + loop.output_size;
    for (char *at; (at = memmem(start, (size_t)(end - start), REPLY_START, strlen(REPLY_START)));)
        start = at + strlen(REPLY_START);
    char *text = start == loop.output ? NULL : memchr(start, '>', (size_t)(end - start));
    *line = !text ? 0 : text == start ? -1 : MAX((int)strtol(start, NULL, 10), 0);
    return (Range){text ? text + 1 : end, end};
}

static char *write_encoded(char *at, const char *source, size_t size)
{
    static const char digits[] = "0123456789ABCDEF";
    for (const uint8_t *byte = (const uint8_t *)source; size > 0; size--, byte++) {
        if (*byte >= ' ' && *byte <= '~' && *byte != '%') {
            *at++ = (char)*byte;
            continue;
        }
        *at++ = '%';
        *at++ = digits[*byte >> 4];
        *at++ = digits[*byte & 15];
    }
    *at++ = '\n';
    return at;
}

static char *write_sized(char *at, const char *source, size_t size)
{
    for (size_t i = SIZE_DIGITS, rest = size; i-- > 0; rest /= 10)
        at[i] = (char)('0' + rest % 10);
    return mempcpy(at + SIZE_DIGITS, source, size);
}

static bool request(LoopRequest kind, const char *source, size_t size)
{
    /* The last script left the interpreter no choice but to exit. Another child takes this one. */
    if (loop.state == LOOP_ENDED) {
        driver_shared->replies.is_running = false;
        _exit(EXIT_SUCCESS);
    }
    loop.request[0] = (char)kind;
    loop.input =
        (Range){loop.request, (loop.framing == FRAMING_SIZED ? write_sized : write_encoded)(
                                  loop.request + 1, source, size)};
    loop.output_size = 0;
    loop.state = LOOP_BUSY;
    streams_clear_end();
    resume_interpreter();
    int line;
    Range text = read_reply(&line);
    if (kind != LOOP_REQUEST_FORGET && (line >= 0 || kind == LOOP_REQUEST_QUERY))
        driver_reply(text.start, (size_t)(text.end - text.start));
    if (kind != LOOP_REQUEST_FORGET && line >= 0)
        driver_blame(line);
    return line < 0;
}

/* Lets the loop go on to its next read. Returns false if the interpreter exits instead. */
static bool await_read(void)
{
    resume_interpreter();
    return loop.state != LOOP_ENDED;
}

static bool load(const char *source, size_t size)
{
    return request(LOOP_REQUEST_LOAD, source, size) && await_read();
}

static bool run(const char *source, size_t size)
{
    const Request *current = &driver_shared->requests.requests[driver_shared->replies.done];
    return request(current->query.size > 0 ? LOOP_REQUEST_RUN_FOR_QUERY : LOOP_REQUEST_RUN, source,
                   size);
}

static bool ask(const char *source, size_t size)
{
    return await_read() && request(LOOP_REQUEST_QUERY, source, size);
}

static void forget(void)
{
    if (loop.state != LOOP_ENDED && await_read() && request(LOOP_REQUEST_FORGET, "", 0))
        await_read();
}

/* The snapshot, which is taken next, covers no stack. */
static void forked(void)
{
    if (!DRIVER_SNAPSHOTS || driver_shared->replies.reset != RESET_SNAPSHOT)
        return;
    size_t size = (size_t)(driver_stack_top - loop.stack_bottom);
    loop.saved_stack = memcpy(driver_map(size), loop.stack_bottom, size);
}

/* A shutdown would wait for the threads that a fork has left behind. */
static void finish(void)
{
    if (loop.state == LOOP_ENDED || reset_loses_threads())
        return;
    loop.state = LOOP_ENDING;
    resume_interpreter();
}

static void serve(void)
{
    static const Interpreter interpreter = {load, run, ask, forget, forked, finish};
    int line;
    Range greeting = read_reply(&line);
    loop.framing = greeting.start < greeting.end ? (LoopFraming)*greeting.start : 0;
    errno = EPROTO;
    if (loop.framing != FRAMING_SIZED && loop.framing != FRAMING_LINES &&
        loop.framing != FRAMING_CLOCK)
        driver_die("serve a loop that greets with none of 'sized', 'lines' and 'clock'");
    if (!await_read())
        driver_die("go on with a loop that has ended");
    driver_serve(&interpreter);
}

/* The guards also keep the kernel from joining this stack to a mapping that the snapshot covers. */
static void start_runtime(void)
{
    typeof(setcontext) *enter = dlsym(RTLD_NEXT, "setcontext");
    loop.jump = dlsym(RTLD_NEXT, "_longjmp");
    driver_find_stack_top();
    char *stack = mmap(NULL, RUNTIME_STACK_SIZE + 2 * GUARD_SIZE, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    static ucontext_t context;
    if (stack == MAP_FAILED || getcontext(&context) != 0 ||
        mprotect(stack + GUARD_SIZE, RUNTIME_STACK_SIZE, PROT_READ | PROT_WRITE) != 0)
        driver_die("make a stack");
    context.uc_stack = (stack_t){.ss_sp = stack + GUARD_SIZE, .ss_size = RUNTIME_STACK_SIZE};
    makecontext(&context, serve, 0);
    enter(&context);
}

void loop_open(void)
{
    /* Before the interpreter can close or reuse the descriptor. */
    replies_open();
    if (driver_shared->replies.reset == RESET_RESTART)
        forkserver_run();
    loop.request = driver_map(3 * (size_t)SHM_TEXT_SIZE + SIZE_DIGITS + 2);
    loop.output = driver_map(OUTPUT_SIZE);
    atexit(on_interpreter_exit);
}
