/* Starts the init with a method of isolation, and follows the interpreter's standard error.
 * That comes through a pipe, since a file would fill up before the report that matters. */
#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/containers.h"
#include "common/files.h"
#include "worker/exec/sandbox/launch.h"

#define FOLDER_PLACEHOLDER "{build}"

enum {
    PING_SECONDS = 1,
    STACK_TEXT_SIZE = 32 * 1024,
    ERRORS_KEPT_SIZE = 96 * 1024,
    PIPE_SIZE = 64 * 1024,
};

struct Sandbox {
    Init init;
    int errors_pipe; /* -1 if there is none, or once every writer is gone */
    Buffer errors;   /* the end of what came through it */
    SandboxStatus status;
    double next_ping;
};

static void add_expanded(Launch *launch, const char *word)
{
    Buffer expanded = {0};
    for (const char *at; (at = strstr(word, FOLDER_PLACEHOLDER));) {
        buffer_printf(&expanded, "%.*s%s", (int)(at - word), word, launch->folder);
        word = at + strlen(FOLDER_PLACEHOLDER);
    }
    buffer_add_string(&expanded, word);
    arrput(launch->command, buffer_take(&expanded));
}

static void add_interpreter(Launch *launch, const SandboxOptions *options)
{
    const Variant *binary = options->binary;
    ptrdiff_t before = arrlen(launch->command);
    array_each (setting, binary->environment)
        add_expanded(launch, *setting);
    for (const char *const *setting = options->environment; setting && *setting; setting++)
        add_expanded(launch, *setting);
    launch->args.environment_count = (int)(arrlen(launch->command) - before);

    if (binary->file[0] == '/')
        arrput(launch->command, string_copy(binary->file));
    else
        arrput(launch->command, string_format("%s/%s", launch->folder, binary->file));
    array_each (argument, binary->arguments)
        add_expanded(launch, *argument);
    if (launch->script_path)
        arrput(launch->command, string_copy(launch->script_path));
}

static bool write_args(InitArgs *args, const SandboxOptions *options, Error *error)
{
    if (options->descriptor_count > INIT_PASSED_MAX)
        return fail(error, "a sandbox takes at most %d descriptors", INIT_PASSED_MAX);
    for (size_t i = 0; i < options->descriptor_count; i++)
        args->passed[args->passed_count++] = options->descriptors[i].inside;
    args->memory_limit = options->memory_limit;
    args->traces = options->traces;
    return filter_copy(args, options->serves_forks, error);
}

static void launch_free(Launch *launch)
{
    if (launch->script >= 0)
        close(launch->script);
    if (launch->ruleset >= 0)
        close(launch->ruleset);
    strings_free(launch->command);
    free(launch->script_path);
}

bool method_start(const Method *method, const SandboxOptions *options, Init *init, Error *error)
{
    Launch launch = {.script = -1, .ruleset = -1};
    launch.args.confinement = method->confinement;
    launch.args.interception = method->interception;
    bool ok = method->isolate(&launch, options, error) && write_args(&launch.args, options, error);
    if (ok) {
        arrput(launch.command, string_format("/proc/self/fd/%d", INIT_IMAGE));
        if (options->binary)
            add_interpreter(&launch, options);
        arrput(launch.command, NULL);
        ok = init_start(init, &launch, options, error);
    }
    if (!ok && launch.args.folder[0])
        folder_remove(launch.args.folder, &(Error){0});
    launch_free(&launch);
    return ok;
}

static bool start_init(Sandbox *sandbox, const Method *method, SandboxOptions options, Error *error)
{
    if (!options.keeps_errors)
        return method_start(method, &options, &sandbox->init, error);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(error, "cannot make a pipe for the interpreter's output");
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_SIZE); /* so that one read empties it */
    sandbox->errors_pipe = ends[0];
    Descriptor *descriptors = NULL;
    arrput(descriptors, ((Descriptor){STDERR_FILENO, ends[1]}));
    for (size_t i = 0; i < options.descriptor_count; i++)
        arrput(descriptors, options.descriptors[i]);
    options.descriptors = descriptors;
    options.descriptor_count++;
    bool ok = method_start(method, &options, &sandbox->init, error);
    arrfree(descriptors);
    close(ends[1]);
    return ok;
}

static void close_pipe(Sandbox *sandbox)
{
    if (sandbox->errors_pipe >= 0)
        close(sandbox->errors_pipe);
    sandbox->errors_pipe = -1;
}

static void drain_pipe(Sandbox *sandbox)
{
    Buffer *errors = &sandbox->errors;
    char bytes[PIPE_SIZE];
    ssize_t size = sandbox->errors_pipe >= 0 ? read(sandbox->errors_pipe, bytes, sizeof bytes) : 0;
    if (size == 0)
        close_pipe(sandbox);
    buffer_add(errors, bytes, (size_t)MAX(size, 0));
    if (errors->size > ERRORS_KEPT_SIZE) {
        memmove(errors->data, errors->data + errors->size - ERRORS_KEPT_SIZE, ERRORS_KEPT_SIZE);
        buffer_truncate(errors, ERRORS_KEPT_SIZE);
    }
}

Sandbox *sandbox_start(const SandboxOptions *options, Error *error)
{
    const Method *method = method_choose(error);
    if (!method)
        return NULL;
    Sandbox *sandbox = allocate(sizeof *sandbox);
    *sandbox = (Sandbox){.errors_pipe = -1, .next_ping = clock_seconds() + PING_SECONDS};
    if (start_init(sandbox, method, *options, error))
        return sandbox;
    fail_within(error, "cannot start '%s' of %s in the sandbox", options->binary->file,
                options->folder);
    close_pipe(sandbox);
    free(sandbox);
    return NULL;
}

static SandboxStatus status_of(InitReport report)
{
    if (report.event == INIT_PONG)
        return (SandboxStatus){SANDBOX_RUNNING};
    if (report.event == INIT_OUT_OF_MEMORY)
        return (SandboxStatus){SANDBOX_OUT_OF_MEMORY};
    if (WIFSIGNALED(report.wait_status))
        return (SandboxStatus){SANDBOX_SIGNALLED, WTERMSIG(report.wait_status)};
    return (SandboxStatus){SANDBOX_EXITED, WEXITSTATUS(report.wait_status)};
}

bool sandbox_is_lost(Sandbox *sandbox)
{
    if (sandbox->status.state == SANDBOX_RUNNING && clock_seconds() >= sandbox->next_ping) {
        InitReport report;
        sandbox->status =
            init_ping(&sandbox->init, &report) ? status_of(report) : (SandboxStatus){SANDBOX_LOST};
        sandbox->next_ping = clock_seconds() + PING_SECONDS;
    }
    return sandbox->status.state == SANDBOX_LOST;
}

bool sandbox_poll(Sandbox *sandbox, struct pollfd awaited, int milliseconds)
{
    uint64_t start = clock_microseconds();
    int left = milliseconds;
    do {
        struct pollfd sources[] = {awaited, {sandbox->errors_pipe, POLLIN}};
        if (poll(sources, COUNT_OF(sources), left) < 0 && errno != EINTR)
            return false;
        if (sources[1].revents)
            drain_pipe(sandbox);
        if (sources[0].revents)
            return true;
        left = milliseconds - (int)((clock_microseconds() - start) / 1000);
    } while (left > 0);
    return false;
}

SandboxStatus sandbox_wait(Sandbox *sandbox, int milliseconds)
{
    InitReport report;
    if (!sandbox_is_lost(sandbox) && sandbox->status.state == SANDBOX_RUNNING &&
        sandbox_poll(sandbox, (struct pollfd){sandbox->init.socket, POLLIN}, milliseconds) &&
        init_receive(&sandbox->init, 0, &report))
        sandbox->status = status_of(report);
    return sandbox->status;
}

void sandbox_read_errors(Sandbox *sandbox, Buffer *text)
{
    drain_pipe(sandbox);
    buffer_add_text(text, text_of_buffer(&sandbox->errors));
    char stack[STACK_TEXT_SIZE];
    ssize_t size = pread(sandbox->init.errors, stack, sizeof stack, 0);
    if (sandbox->status.state == SANDBOX_SIGNALLED && size > 0)
        buffer_add(text, stack, (size_t)size);
}

void sandbox_clear_errors(Sandbox *sandbox)
{
    drain_pipe(sandbox);
    buffer_clear(&sandbox->errors);
}

void sandbox_abort(Sandbox *sandbox)
{
    init_request(&sandbox->init, INIT_ABORT);
}

void sandbox_stop(Sandbox *sandbox)
{
    if (!sandbox)
        return;
    init_stop(&sandbox->init);
    close_pipe(sandbox);
    buffer_free(&sandbox->errors);
    free(sandbox);
}
