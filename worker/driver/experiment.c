/* Runs a script as its request's Experiment says, and keeps what comes of that where a crash does
 * not lose it. Every malloc tells this file of allocations: ours by themselves, and ASan's through
 * the hooks and the wrappers here. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "worker/driver/runtime.h"

enum { LINE_SIZE = 1024 };

/* NOLINTBEGIN(bugprone-reserved-identifier): a sanitizer's, and NULL in a binary without one. */
__attribute__((weak, visibility("default"))) int
__sanitizer_install_malloc_and_free_hooks(void (*on_malloc)(void *, size_t),
                                          void (*on_free)(const void *));
__attribute__((weak, visibility("default"))) void __sanitizer_set_report_fd(intptr_t descriptor);
/* NOLINTEND(bugprone-reserved-identifier) */

bool experiment_is_on;

static struct {
    Experiment experiment;
    pthread_t thread;
    bool meddles; /* with allocations: the script itself is running */
    bool has_hooks;
    bool has_threads; /* whose allocations are not followed */
    bool has_leaked;
    typeof(vsnprintf) *format; /* an interpreter may have its own, which knows fewer formats */
} current;

static size_t request_index(void)
{
    return driver_shared->replies.done % SHM_BATCH_MAX;
}

Observation *experiment_observation(void)
{
    return &driver_shared->replies.observations[request_index()];
}

void experiment_report(const char *text, size_t size)
{
    Replies *replies = &driver_shared->replies;
    Span *span = &replies->reports[request_index()];
    size_t used = replies->report_text_size;
    if (used >= SHM_TEXT_SIZE || size > SHM_TEXT_SIZE - used)
        return;
    span->start = span->size > 0 ? span->start : (uint32_t)used;
    for (size_t i = 0; i < size; i++)
        replies->report_text[used + i] = text[i];
    replies->report_text_size += size;
    span->size += size;
}

void experiment_print(const char *format, ...)
{
    char line[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    int size = current.format(line, sizeof line, format, arguments);
    va_end(arguments);
    experiment_report(line, MIN((size_t)size, sizeof line - 1));
}

static bool is_own_thread(void)
{
    bool is_own = pthread_equal(pthread_self(), current.thread);
    current.has_threads |= !is_own;
    return is_own;
}

bool experiment_refuses(size_t size)
{
    return current.meddles && size > 0 && is_own_thread() && sites_refuse(size);
}

void experiment_note_allocation(void *memory, size_t size)
{
    if (!experiment_is_on || !is_own_thread())
        return;
    if (DRIVER_FAST && (current.experiment.flags & EXPERIMENT_FILL))
        sites_fill(memory, size);
    if (current.experiment.flags & EXPERIMENT_LEAKS)
        leaks_note_allocation(memory, size);
}

void experiment_note_free(const void *memory)
{
    if (experiment_is_on && (current.experiment.flags & EXPERIMENT_LEAKS) && is_own_thread())
        leaks_note_free(memory);
}

void experiment_spare(void)
{
    if (experiment_is_on)
        current.meddles = false;
}

void experiment_open(void)
{
    current.format = (typeof(current.format))dlsym(RTLD_NEXT, "vsnprintf");
    sites_open();
}

void experiment_start(void)
{
    current.thread = pthread_self();
    leaks_start();
}

static __attribute__((noinline)) bool run_round(const Interpreter *interpreter, const char *source,
                                                size_t size)
{
    sites_next_round((uintptr_t)__builtin_return_address(0) - 1);
    current.meddles = true;
    bool returned = interpreter->run(source, size);
    current.meddles = false;
    return returned;
}

/* To load nothing is to collect garbage. The empty script is for the caller to forget. */
static bool run_for_leaks(const Interpreter *interpreter, const char *source, size_t size)
{
    if (driver_has_asan() && !current.has_hooks)
        current.has_hooks = __sanitizer_install_malloc_and_free_hooks(experiment_note_allocation,
                                                                      experiment_note_free);
    leaks_begin();
    bool returned = true, grows = true;
    for (int round = 0; round < LEAK_ROUNDS && grows; round++) {
        returned &= run_round(interpreter, source, size);
        if (current.experiment.refusals > 0 && experiment_observation()->refusals == 0)
            return returned;
        interpreter->forget();
        interpreter->load("", 0);
        grows = leaks_end_round();
    }
    current.has_leaked = grows && !current.has_threads;
    if (current.has_leaked)
        leaks_report();
    interpreter->run("", 0);
    return returned;
}

/* What does not fit into the pipe is lost. */
static bool run_for_sanitizer(const Interpreter *interpreter, const char *source, size_t size)
{
    int ends[2];
    if (!__sanitizer_set_report_fd || pipe2(ends, O_NONBLOCK | O_CLOEXEC) != 0)
        return interpreter->run(source, size);
    __sanitizer_set_report_fd(ends[1]);
    bool returned = interpreter->run(source, size);
    __sanitizer_set_report_fd(STDERR_FILENO);
    close(ends[1]);
    char text[LINE_SIZE];
    for (ssize_t got; (got = read(ends[0], text, sizeof text)) > 0;)
        experiment_report(text, (size_t)got);
    close(ends[0]);
    return returned;
}

bool experiment_run(const Interpreter *interpreter, const char *source, size_t size)
{
    const Experiment *experiment = &driver_shared->requests.experiments[request_index()];
    if (experiment_is_on)
        experiment_is_on = current.has_leaked = false;
    if (experiment->flags == 0 && experiment->refusals == 0)
        return interpreter->run(source, size);
    if (experiment->flags & EXPERIMENT_SANITIZER)
        return run_for_sanitizer(interpreter, source, size);
    current.experiment = *experiment;
    current.has_threads = false;
    sites_begin(experiment);
    experiment_is_on = true;
    return (experiment->flags & EXPERIMENT_LEAKS ? run_for_leaks : run_round)(interpreter, source,
                                                                              size);
}

void experiment_conclude(void)
{
    experiment_is_on = false;
    if (current.has_leaked)
        leaks_report_unreachable();
}

static bool refuses(size_t size)
{
    bool is_refused = experiment_is_on && experiment_refuses(size);
    if (is_refused)
        errno = ENOMEM;
    return is_refused;
}

/* deploy/wrappers/refuse.c looks this up. */
INTERPOSED bool specular_refuses(size_t size);
bool specular_refuses(size_t size)
{
    return refuses(size);
}

#if DRIVER_WRAPS_MALLOC
/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names. */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);

void *__wrap_malloc(size_t size)
{
    return refuses(size) ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return refuses(count * size) ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *memory, size_t size)
{
    return refuses(size) ? NULL : __real_realloc(memory, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */
#endif
