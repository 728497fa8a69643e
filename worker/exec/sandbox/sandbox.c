/* Chooses a method of isolation, and turns a plan into the init's command and orders. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/containers.h"
#include "common/files.h"
#include "common/log.h"
#include "worker/exec/sandbox/launch.h"
#include "worker/exec/sandbox/tail.h"

#define FOLDER_PLACEHOLDER "{build}"

enum { PING_SECONDS = 1, STACK_TEXT_SIZE = 32 * 1024 };

struct Sandbox {
    Init init;
    Tail errors;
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

static void add_interpreter(Launch *launch, const SandboxOptions *plan)
{
    const Variant *binary = plan->binary;
    ptrdiff_t before = arrlen(launch->command);
    array_each (setting, binary->environment)
        add_expanded(launch, *setting);
    for (const char *const *setting = plan->environment; setting && *setting; setting++)
        add_expanded(launch, *setting);
    launch->orders.environment_count = (int)(arrlen(launch->command) - before);

    if (binary->file[0] == '/')
        arrput(launch->command, string_copy(binary->file));
    else
        arrput(launch->command, string_format("%s/%s", launch->folder, binary->file));
    array_each (argument, binary->arguments)
        add_expanded(launch, *argument);
    if (launch->script_path)
        arrput(launch->command, string_copy(launch->script_path));
}

static bool write_orders(InitArgs *orders, const SandboxOptions *plan, Error *error)
{
    if (plan->descriptor_count > INIT_GIFTS_MAX)
        return fail(error, "a sandbox takes at most %d descriptors", INIT_GIFTS_MAX);
    for (size_t i = 0; i < plan->descriptor_count; i++)
        orders->gifts[orders->gift_count++] = plan->descriptors[i].inside;
    orders->memory_limit = plan->memory_limit;
    orders->traces = plan->traces;
    return filter_copy(orders, plan->serves_forks, error);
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

static bool start_with(Isolation *isolate, const SandboxOptions *plan, Init *init, Error *error)
{
    Launch launch = {.script = -1, .ruleset = -1};
    bool ok = write_orders(&launch.orders, plan, error) && isolate(&launch, plan, error);
    if (ok) {
        arrput(launch.command, string_format("/proc/self/fd/%d", INIT_IMAGE));
        if (plan->binary)
            add_interpreter(&launch, plan);
        arrput(launch.command, NULL);
        ok = init_start(init, &launch, plan, error);
    }
    if (!ok && launch.orders.folder[0])
        folder_remove(launch.orders.folder, &(Error){0});
    launch_free(&launch);
    return ok;
}

static bool works(Isolation *isolate, Error *error)
{
    Init init;
    if (!start_with(isolate, &(SandboxOptions){0}, &init, error))
        return false;
    init_stop(&init);
    return true;
}

static Isolation *find_isolation(Error *error)
{
    Error bubblewrap;
    Error landlock;
    if (!file_exists("/proc/thread-self/children")) {
        fail(error, "no sandbox can limit memory here: mount /proc, and use a kernel that has "
                    "CONFIG_PROC_CHILDREN");
        return NULL;
    }
    if (works(isolate_with_bubblewrap, &bubblewrap))
        return isolate_with_bubblewrap;
    if (works(isolate_with_landlock, &landlock)) {
        log_line(LOG_PROGRESS, "sandboxing with Landlock, since bubblewrap cannot start (%s)",
                 bubblewrap.message);
        return isolate_with_landlock;
    }
    fail(error,
         "no sandbox is available, and programs never run without one (bubblewrap: %s; Landlock: "
         "%s); install bubblewrap and allow user namespaces (sysctl user.max_user_namespaces), or "
         "use Linux 5.13 or later with landlock in its lsm= boot option",
         bubblewrap.message, landlock.message);
    return NULL;
}

/* Only a success is remembered, since a failure may be a passing lack of memory or descriptors. */
static Isolation *chosen_isolation(Error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static Isolation *chosen;
    pthread_mutex_lock(&lock);
    if (!chosen)
        chosen = find_isolation(error);
    Isolation *isolate = chosen;
    pthread_mutex_unlock(&lock);
    return isolate;
}

bool sandbox_check(Error *error)
{
    return chosen_isolation(error) != NULL;
}

static bool start_init(Sandbox *sandbox, Isolation *isolate, SandboxOptions plan, Error *error)
{
    if (!plan.keeps_errors)
        return start_with(isolate, &plan, &sandbox->init, error);
    int errors = tail_open(&sandbox->errors, error);
    if (errors < 0)
        return false;
    Descriptor *descriptors = NULL;
    arrput(descriptors, ((Descriptor){STDERR_FILENO, errors}));
    for (size_t i = 0; i < plan.descriptor_count; i++)
        arrput(descriptors, plan.descriptors[i]);
    plan.descriptors = descriptors;
    plan.descriptor_count++;
    bool ok = start_with(isolate, &plan, &sandbox->init, error);
    arrfree(descriptors);
    close(errors);
    return ok;
}

Sandbox *sandbox_start(const SandboxOptions *plan, Error *error)
{
    Isolation *isolate = chosen_isolation(error);
    if (!isolate)
        return NULL;
    Sandbox *sandbox = allocate(sizeof *sandbox);
    *sandbox = (Sandbox){.errors.pipe = -1, .next_ping = clock_seconds() + PING_SECONDS};
    if (start_init(sandbox, isolate, *plan, error))
        return sandbox;
    fail_within(error, "cannot start '%s' of %s in the sandbox", plan->binary->file, plan->folder);
    tail_close(&sandbox->errors);
    free(sandbox);
    return NULL;
}

static SandboxStatus status_of(InitReport news)
{
    if (news.event == INIT_PONG)
        return (SandboxStatus){SANDBOX_RUNNING};
    if (news.event == INIT_OUT_OF_MEMORY)
        return (SandboxStatus){SANDBOX_OUT_OF_MEMORY};
    if (WIFSIGNALED(news.wait_status))
        return (SandboxStatus){SANDBOX_SIGNALLED, WTERMSIG(news.wait_status)};
    return (SandboxStatus){SANDBOX_EXITED, WEXITSTATUS(news.wait_status)};
}

bool sandbox_is_lost(Sandbox *sandbox)
{
    if (sandbox->status.state == SANDBOX_RUNNING && clock_seconds() >= sandbox->next_ping) {
        InitReport news;
        sandbox->status =
            init_ping(&sandbox->init, &news) ? status_of(news) : (SandboxStatus){SANDBOX_LOST};
        sandbox->next_ping = clock_seconds() + PING_SECONDS;
    }
    return sandbox->status.state == SANDBOX_LOST;
}

bool sandbox_poll(Sandbox *sandbox, struct pollfd awaited, int milliseconds)
{
    return tail_follow(&sandbox->errors, awaited, milliseconds);
}

SandboxStatus sandbox_wait(Sandbox *sandbox, int milliseconds)
{
    InitReport news;
    if (!sandbox_is_lost(sandbox) && sandbox->status.state == SANDBOX_RUNNING &&
        sandbox_poll(sandbox, (struct pollfd){sandbox->init.channel, POLLIN}, milliseconds) &&
        init_listen(&sandbox->init, 0, &news))
        sandbox->status = status_of(news);
    return sandbox->status;
}

void sandbox_read_errors(Sandbox *sandbox, Buffer *text)
{
    buffer_add_text(text, tail_read(&sandbox->errors));
    char stack[STACK_TEXT_SIZE];
    ssize_t size = pread(sandbox->init.complaints, stack, sizeof stack, 0);
    if (sandbox->status.state == SANDBOX_SIGNALLED && size > 0)
        buffer_add(text, stack, (size_t)size);
}

void sandbox_clear_errors(Sandbox *sandbox)
{
    tail_clear(&sandbox->errors);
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
    tail_close(&sandbox->errors);
    free(sandbox);
}
