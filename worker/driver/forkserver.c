/* The process that holds the started interpreter. It runs no script itself, so it stays clean: it
 * forks a child, and when that ends, finishes its reply and forks the next, which goes on with the
 * same batch. For RESET_RESTART, the server runs before the interpreter's main(). */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "worker/driver/runtime.h"

enum { IDLE_ENDINGS_MAX = 16, READ_SIZE = 64 * 1024, STATUS_SIZE = 512 };

static const char separator[] = "\0end of a script's output";

static const char *prelude;
static bool is_child;

void driver_die(const char *doing)
{
    dprintf(STDERR_FILENO, "the driver cannot %s: %s\n", doing, strerror(errno));
    _exit(EXIT_FAILURE);
}

void *driver_map(size_t size)
{
    /* A snapshot leaves shared memory alone, and it is shared with nobody until a fork. */
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        driver_die("map memory");
    return memory;
}

char *driver_stack_top;

void driver_find_stack_top(void)
{
    pthread_attr_t attributes;
    void *bottom;
    size_t size;
    driver_stack_top = __builtin_frame_address(0);
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    if (pthread_attr_getstack(&attributes, &bottom, &size) == 0)
        driver_stack_top = (char *)bottom + size;
    pthread_attr_destroy(&attributes);
}

bool driver_is_traced;

static void find_tracer(void)
{
    char status[STATUS_SIZE] = "";
    int file = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    driver_is_traced =
        read(file, status, sizeof status - 1) > 0 && !strstr(status, "TracerPid:\t0");
    close(file);
}

/* Batches overwrite it, and a child that starts the interpreter by itself still needs it. */
static void keep_prelude(void)
{
    const Requests *requests = &driver_shared->requests;
    if (!prelude)
        prelude = memcpy(driver_map(requests->prelude.size + 1),
                         requests->text + requests->prelude.start, requests->prelude.size);
}

static void load_prelude(const Interpreter *interpreter)
{
    Replies *replies = &driver_shared->replies;
    size_t size = driver_shared->requests.prelude.size;
    keep_prelude();
    /* Such a child may start when the replies are all taken. */
    static Span unread;
    Span *error = replies->done < SHM_BATCH_MAX ? &replies_current()->error : &unread;
    replies_direct(error);
    if (size == 0 || interpreter->load(prelude, size))
        return;
    dprintf(STDERR_FILENO, "the prelude failed at line %d: %.*s\n", replies_current()->line,
            (int)error->size, replies->text + error->start);
    _exit(EXIT_FAILURE);
}

bool output_separate(void)
{
    return TEMP_FAILURE_RETRY(write(STDERR_FILENO, separator, sizeof separator)) > 0;
}

/* Reads a child's standard error until that ends, and returns the last of it. It is a pipe, since a
 * file would fill up before the report that matters. */
static Range follow_output(int pipe)
{
    static char kept[SHM_OUTPUT_MAX + READ_SIZE];
    Range output = {kept, kept};
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(pipe, output.end, READ_SIZE))) > 0;) {
        char *end = output.end + got;
        char *start = end - kept > SHM_OUTPUT_MAX ? end - SHM_OUTPUT_MAX : kept;
        for (char *at; (at = memmem(start, (size_t)(end - start), separator, sizeof separator));)
            start = at + sizeof separator;
        memmove(kept, start, (size_t)(end - start));
        output.end = kept + (end - start);
    }
    return output;
}

static void finish_reply(int status, Range output)
{
    Reply *reply = replies_current();
    if (reply->kind == REPLY_NONE) {
        reply->kind = WIFEXITED(status) ? REPLY_EXITED : REPLY_SIGNALLED;
        reply->code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
    }
    replies_direct(&reply->error);
    driver_reply(output.start, (size_t)(output.end - output.start));
    replies_end();
}

static void become_child(const int errors[2])
{
    /* Without namespaces, nothing else would end it if the init were killed. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(errors[1], STDERR_FILENO);
    close(errors[0]);
    close(errors[1]);
    is_child = true;
}

static int await_child(pid_t child, const int errors[2], Range *output)
{
    close(errors[1]);
    *output = follow_output(errors[0]);
    close(errors[0]);
    int status;
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        driver_die("wait for its child");
    return status;
}

void forkserver_run(void)
{
    Replies *replies = &driver_shared->replies;
    if (DRIVER_FAST)
        free_sites_open();
    experiment_open();
    signal(SIGCHLD, SIG_DFL); /* an interpreter's handler would reap the children */
    keep_prelude();
    find_tracer();

    Range output = {0};
    for (int idle_endings = 0; idle_endings < IDLE_ENDINGS_MAX;) {
        int errors[2];
        pid_t child = pipe(errors) == 0 ? fork() : -1;
        if (child < 0)
            driver_die("fork");
        if (child == 0) {
            become_child(errors);
            return;
        }
        int status = await_child(child, errors, &output);
        idle_endings = replies->is_running || status == 0 ? 0 : idle_endings + 1;
        if (replies->is_running)
            finish_reply(status, output);
        if (idle_endings == 0 && !cleanup_folder())
            driver_die("clean up after its child");
    }
    dprintf(STDERR_FILENO, "%.*s", (int)(output.end - output.start), output.start);
    _exit(EXIT_FAILURE);
}

void driver_serve(const Interpreter *interpreter)
{
    if (!driver_shared) {
        replies_open();
        driver_find_stack_top();
    }
    load_prelude(interpreter);
    if (DRIVER_PRELOADED)
        faults_catch();
    driver_shared->replies.edge_count = coverage_open();
    modules_find();
    fflush(NULL);
    cleanup_open();
    if (DRIVER_PRELOADED)
        reset_choose(interpreter);
    if (!is_child)
        forkserver_run();
    child_serve(interpreter);
}
