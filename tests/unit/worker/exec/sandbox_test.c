/* Every guard is tried under every method, as the test's user and, for root, as nobody too. A
 * seccomp filter on the test's own process takes away what other machines lack. */
#include <criterion/criterion.h>
#include <criterion/parameterized.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "worker/exec/sandbox/sandbox.h"

enum { LONG_MILLISECONDS = 60 * 1000, MEGABYTE = 1 << 20, NOBODY = 65534, ARGUMENT_SIZE = 108 };

enum {
    NO_NAMESPACES = 1,
    NO_LANDLOCK = 2,
    NO_NEWER_CALLS = 4, /* as on Linux 4.18, with a bubblewrap of that age */
    NO_FIXED_ADDRESSES = 8,
    AS_IN_DOCKER = NO_NAMESPACES | NO_LANDLOCK | NO_FIXED_ADDRESSES,
};

typedef struct {
    unsigned lacks;
    bool unprivileged;
} Setting;

static Setting settings[] = {
    {0, false},
    {NO_NEWER_CALLS | NO_LANDLOCK, true},
    {NO_NAMESPACES, false},
    {NO_NAMESPACES | NO_NEWER_CALLS, true},
    {AS_IN_DOCKER, false},
    {AS_IN_DOCKER, true},
    {AS_IN_DOCKER | NO_NEWER_CALLS, false},
    {NO_NAMESPACES | NO_LANDLOCK | NO_NEWER_CALLS, true},
};

static char home[] = "/tmp/sandbox-test-XXXXXX";
static char build[ARGUMENT_SIZE];
static char output[256]; /* the start of what the last probe printed */
static Error error;

static const char *in_home(const char *name)
{
    static char path[ARGUMENT_SIZE];
    snprintf(path, sizeof path, "%s/%s", home, name);
    return path;
}

static const char *decimal(int number)
{
    static char text[16];
    snprintf(text, sizeof text, "%d", number);
    return text;
}

static void refuse_if(int call, int reason, unsigned argument, uint32_t mask, uint32_t value)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    cr_assert(seccomp_rule_add(filter, SCMP_ACT_ERRNO(reason), call, mask != 0,
                               SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, mask, value)) == 0 &&
              seccomp_load(filter) == 0);
    seccomp_release(filter);
}

static void refuse_call(int call, int reason)
{
    refuse_if(call, reason, 0, 0, 0);
}

/* Landlock is taken away by itself. The newest bubblewrap cannot do without openat2. */
static void refuse_newer_calls(bool runs_bubblewrap)
{
    enum { FIRST_AFTER_4_18 = 424, LAST = 511, LANDLOCK_FIRST = 444, LANDLOCK_LAST = 446 };
    enum { MEMFD_EXEC = 0x10 };
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    for (int call = FIRST_AFTER_4_18; call <= LAST; call++)
        if ((call < LANDLOCK_FIRST || call > LANDLOCK_LAST) &&
            !(runs_bubblewrap && call == SCMP_SYS(openat2)))
            seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), call, 0);
    cr_assert_eq(seccomp_load(filter), 0);
    seccomp_release(filter);
    refuse_if(SCMP_SYS(memfd_create), EINVAL, 1, MEMFD_EXEC, MEMFD_EXEC);
    refuse_if(SCMP_SYS(seccomp), EINVAL, 1, SECCOMP_FILTER_FLAG_NEW_LISTENER,
              SECCOMP_FILTER_FLAG_NEW_LISTENER);

    static const char old[] = "#!/bin/sh\ncase \"$*\" in *' --size '*) exit 1;; esac\n"
                              "exec /usr/bin/bwrap \"$@\"\n";
    cr_assert(file_write(in_home("bwrap"), old, strlen(old), 0755, &error));
    setenv("PATH", home, true);
}

static void take_away(unsigned lacks)
{
    if (lacks & NO_NAMESPACES) {
        refuse_call(SCMP_SYS(clone3), ENOSYS);
        refuse_if(SCMP_SYS(clone), EPERM, 0, CLONE_NEWUSER, CLONE_NEWUSER);
        refuse_call(SCMP_SYS(unshare), EPERM);
    }
    if (lacks & NO_LANDLOCK)
        refuse_call(SCMP_SYS(landlock_create_ruleset), ENOSYS);
    if (lacks & NO_FIXED_ADDRESSES)
        refuse_if(SCMP_SYS(personality), EPERM, 0, UINT32_MAX, ADDR_NO_RANDOMIZE);
    if (lacks & NO_NEWER_CALLS)
        refuse_newer_calls(!(lacks & NO_NAMESPACES));
}

static void enter(const Setting *setting)
{
    Buffer probe = {0};
    cr_assert(file_read(SANDBOX_PROBE, MEGABYTE, &probe, &error), "%s", error.message);
    if (setting->unprivileged && getuid() == 0)
        cr_assert(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0 &&
                  prctl(PR_SET_DUMPABLE, 1) == 0);

    cr_assert(mkdtemp(home));
    snprintf(build, sizeof build, "%s/build", home);
    cr_assert(folder_make(build, &error) && folder_make(in_home("temporary"), &error) &&
              file_write(in_home("build/probe"), probe.data, probe.size, 0755, &error) &&
              file_write(in_home("build/data"), "data", 4, 0644, &error) &&
              file_write(in_home("secret"), "secret", 6, 0644, &error));
    buffer_free(&probe);
    setenv("TMPDIR", in_home("temporary"), true);
    take_away(setting->lacks);
}

static void leave(void)
{
    folder_remove(home, &error);
}

TestSuite(sandbox, .fini = leave);

#define GuardTest(name)                                                                            \
    static void name(void);                                                                        \
    ParameterizedTestParameters(sandbox, name)                                                     \
    {                                                                                              \
        return cr_make_param_array(Setting, settings, COUNT_OF(settings));                         \
    }                                                                                              \
    ParameterizedTest(Setting *setting, sandbox, name)                                             \
    {                                                                                              \
        enter(setting);                                                                            \
        name();                                                                                    \
    }                                                                                              \
    static void name(void)

/* With `serves_forks`, a child under the child's filter does the action. */
static Sandbox *start(SandboxOptions options, int printed, const char *action, const char *argument)
{
    int input = memfd_create("input", 0);
    Text filter;
    if (options.serves_forks && sandbox_child_filter(&filter, &error))
        pwrite(input, filter.bytes, filter.size, 0);
    Variant binary = {"probe"};
    arrput(binary.arguments, (char *)action);
    arrput(binary.arguments, (char *)argument);
    arrput(binary.environment, "OWN=1");
    options.folder = build;
    options.binary = &binary;
    options.descriptors = (Descriptor[]){{0, input}, {1, printed}, {4, input}, {103, input}};
    options.descriptor_count = 4;
    Sandbox *sandbox = sandbox_start(&options, &error);
    arrfree(binary.arguments);
    arrfree(binary.environment);
    close(input);
    return sandbox;
}

static SandboxStatus run(SandboxOptions options, const char *action, const char *argument)
{
    int printed = memfd_create("printed", 0);
    Sandbox *sandbox = start(options, printed, action, argument);
    cr_assert(sandbox, "%s", error.message);
    SandboxStatus status = sandbox_wait(sandbox, LONG_MILLISECONDS);
    cr_assert_eq(sandbox_wait(sandbox, 0).state, status.state);
    sandbox_stop(sandbox);
    memset(output, 0, sizeof output);
    cr_assert_geq(pread(printed, output, sizeof output - 1, 0), 0);
    close(printed);
    return status;
}

static int try_with(SandboxOptions options, const char *action, const char *argument)
{
    SandboxStatus status = run(options, action, argument);
    cr_assert_eq(status.state, SANDBOX_EXITED, "%s", action);
    cr_assert_neq(status.code, ENOTRECOVERABLE, "%s", action);
    return status.code;
}

static int try(const char *action, const char *argument)
{
    return try_with((SandboxOptions){0}, action, argument);
}

static const SandboxOptions served = {.serves_forks = true};

/* Returns 1 for a byte, and 0 once every writer is gone. */
static ssize_t await_pipe(int pipe)
{
    char byte;
    cr_assert_eq(poll(&(struct pollfd){pipe, POLLIN}, 1, LONG_MILLISECONDS), 1);
    return read(pipe, &byte, 1);
}

GuardTest(tells_a_signal_from_an_exit_status)
{
    cr_assert_eq(try("exit", decimal(128 + SIGABRT)), 128 + SIGABRT);
    SandboxStatus status = run((SandboxOptions){0}, "abort", "");
    cr_assert(status.state == SANDBOX_SIGNALLED && status.code == SIGABRT);
    cr_assert_eq(try_with(served, "abort", ""), 128 + SIGABRT);
}

GuardTest(passes_on_only_the_given_environment_and_descriptors)
{
    cr_assert_eq(dup2(STDIN_FILENO, 77), 77);
    SandboxOptions options = {.environment = (const char *[]){"MORE=2", NULL}};
    cr_assert_eq(try_with(options, "inheritance", ""), 0);
    cr_assert_str_eq(output, "OWN=1 MORE=2 0 1 2 4 103 ");
}

GuardTest(sets_limits_and_leaves_no_capability)
{
    cr_assert_eq(try("limits", ""), 0);
    cr_assert_str_eq(output, "stack 8388608, files 256, core 0, capabilities 0");
}

GuardTest(shows_the_build_and_the_script_read_only)
{
    cr_assert_eq(try("read", "{build}/data"), 0);
    cr_assert_str_eq(output, "data");
    SandboxOptions options = {.script_name = "a.rb", .script = &(Buffer){"script", 6}};
    cr_assert_eq(try_with(options, "read", ""), 0);
    cr_assert_str_eq(output, "script");

    const char *changes[] = {"write", "truncate", "unlink", "chmod"};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        cr_assert_neq(try(changes[i], "{build}/data"), 0, "%s", changes[i]);
        cr_assert_neq(try_with(options, changes[i], ""), 0, "%s", changes[i]);
    }
    cr_assert_neq(try("write", "{build}/new"), 0);
}

GuardTest(hides_other_files)
{
    const char *uses[] = {"read", "write", "truncate", "unlink", "chmod"};
    for (size_t i = 0; i < COUNT_OF(uses); i++)
        cr_assert_neq(try(uses[i], in_home("secret")), 0, "%s", uses[i]);
    struct stat status;
    cr_assert(stat(in_home("secret"), &status) == 0 && status.st_size == 6);

    char path[ARGUMENT_SIZE];
    snprintf(path, sizeof path, "/proc/%d/root%s/secret", getpid(), home);
    cr_assert_neq(try("read", path), 0);
    snprintf(path, sizeof path, "/proc/%d/environ", getpid());
    cr_assert_neq(try("read", path), 0);
}

GuardTest(lets_no_link_or_descriptor_lead_outside)
{
    cr_assert_eq(symlink("../secret", in_home("build/link-to-secret")), 0);
    cr_assert_neq(try("detour", "{build}"), 0);
    cr_assert_neq(try("change", "{build}"), 0);
    cr_assert_neq(try("pry", ""), 0);
    cr_assert(file_exists(in_home("secret")) && file_exists(in_home("build/data")));
}

GuardTest(is_not_fooled_by_a_path_that_changes_during_the_call)
{
    cr_assert_neq(try("race", in_home("secret")), 0);
    cr_assert(file_exists(in_home("secret")));
}

GuardTest(lets_files_work_as_usual_in_the_working_folder)
{
    cr_assert_eq(try_with(served, "work", ""), 0);
    cr_assert_eq(try("many", ""), EMFILE);
    cr_assert_eq(try_with(served, "read", "/proc/self/comm"), 0);
    cr_assert_str_eq(output, "probe\n");
}

GuardTest(keeps_standard_error_whatever_a_script_does_to_it)
{
    for (int serves = 0; serves <= 1; serves++) {
        SandboxOptions options = {.serves_forks = serves, .keeps_errors = true};
        Sandbox *sandbox = start(options, STDOUT_FILENO, "hide", "");
        cr_assert(sandbox, "%s", error.message);
        cr_assert_eq(sandbox_wait(sandbox, LONG_MILLISECONDS).code, 0);
        AUTO_BUFFER Buffer errors = {0};
        sandbox_read_errors(sandbox, &errors);
        sandbox_stop(sandbox);
        cr_assert_str_eq(buffer_string(&errors), "report");
    }
}

GuardTest(gives_the_stack_of_a_crash)
{
    Sandbox *sandbox = start((SandboxOptions){.traces = true}, STDOUT_FILENO, "abort", "");
    cr_assert(sandbox, "%s", error.message);
    cr_assert_eq(sandbox_wait(sandbox, LONG_MILLISECONDS).code, SIGABRT);
    AUTO_BUFFER Buffer errors = {0};
    sandbox_read_errors(sandbox, &errors);
    sandbox_stop(sandbox);
    cr_assert(strstr(buffer_string(&errors), "/probe+0x"), "%s", buffer_string(&errors));
}

GuardTest(gives_a_small_fresh_working_folder)
{
    cr_assert_eq(try("write", "note"), 0);
    cr_assert_eq(try("read", "note"), ENOENT);
    SandboxStatus status = run((SandboxOptions){0}, "fill", "");
    cr_assert(status.state == SANDBOX_OUT_OF_MEMORY || status.code == ENOSPC);
    cr_assert_eq(rmdir(in_home("temporary")), 0, "something was left behind");
}

GuardTest(bounds_output)
{
    cr_assert_eq(try("flood", ""), EFBIG);
}

GuardTest(shares_only_the_named_memory)
{
    const char *name = strrchr(home, '/') + 1;
    close(shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600));
    cr_expect_neq(try("share", name), 0);
    cr_expect_eq(try_with((SandboxOptions){.shared_memory = name}, "share", name), 0);
    shm_unlink(name);
}

GuardTest(has_no_network)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int server = socket(AF_INET, SOCK_STREAM, 0);
    cr_assert(bind(server, (void *)&address, size) == 0 && listen(server, 1) == 0 &&
              getsockname(server, (void *)&address, &size) == 0);
    cr_assert_neq(try("connect", decimal(ntohs(address.sin_port))), 0);

    struct sockaddr_un path = {AF_UNIX};
    snprintf(path.sun_path, sizeof path.sun_path, "%s", in_home("build/socket"));
    cr_assert_eq(bind(socket(AF_UNIX, SOCK_DGRAM, 0), (void *)&path, sizeof path), 0);
    cr_assert_neq(try("send", "{build}/socket"), 0);
}

GuardTest(allows_threads_but_no_process_or_namespace)
{
    for (int serves = 0; serves <= 1; serves++) {
        SandboxOptions options = {.serves_forks = serves};
        cr_assert_eq(try_with(options, "thread", ""), 0);
        cr_assert_eq(try_with(options, "fork", ""), EPERM);
        cr_assert_eq(try_with(options, "clone3", ""), ENOSYS);
        cr_assert_eq(try_with(options, "unshare", ""), EPERM);
        cr_assert_eq(try_with(options, "leave", ""), EPERM);
    }
    cr_assert_eq(try_with(served, "execute", "/proc/self/exe"), EPERM);
    cr_assert_eq(try("execute", "/proc/self/exe"), 0);
    AUTO_FREE char *hidden = string_copy(in_home("hidden"));
    cr_assert_eq(link(in_home("build/probe"), hidden), 0);
    cr_assert_neq(try("execute", hidden), 0);
}

GuardTest(reaches_no_other_process)
{
    int problem = try("reach", decimal(getpid()));
    cr_assert(problem == EPERM || problem == ESRCH);
    cr_assert_eq(try("parent", ""), EPERM);
    cr_assert_eq(try_with(served, "parent", ""), EPERM);
}

GuardTest(limits_the_memory_of_all_its_processes)
{
    SandboxOptions options = {.memory_limit = (size_t)50 * MEGABYTE};
    cr_assert_eq(try_with(options, "thread", ""), 0);
    cr_assert_eq(run(options, "hog", "").state, SANDBOX_OUT_OF_MEMORY);
    options.serves_forks = true;
    cr_assert_eq(run(options, "hog", "").state, SANDBOX_OUT_OF_MEMORY);
}

GuardTest(stopping_kills_the_servers_child_too)
{
    int ends[2];
    cr_assert_eq(pipe2(ends, O_NONBLOCK), 0);
    Sandbox *sandbox = start(served, ends[1], "linger", "");
    close(ends[1]);
    cr_assert_eq(await_pipe(ends[0]), 1);
    cr_assert_eq(sandbox_wait(sandbox, 1).state, SANDBOX_RUNNING);
    sandbox_stop(sandbox);
    cr_assert_eq(read(ends[0], output, 1), 0);
}

/* Of the test's own descendants, which are all the one sandbox's. */
static pid_t find_init(void)
{
    pid_t process = getpid();
    Buffer text = {0};
    do {
        char *children = string_format("/proc/%d/task/%d/children", process,
                                       process == getpid() ? gettid() : process);
        buffer_clear(&text);
        cr_assert(file_read(children, MEGABYTE, &text, &error) && text.size > 0);
        process = (pid_t)strtol(text.data, NULL, 10);
        char *name = string_format("/proc/%d/comm", process);
        buffer_clear(&text);
        cr_assert(file_read(name, MEGABYTE, &text, &error));
        free(children);
        free(name);
    } while (strcmp(text.data, "specular-init\n") != 0);
    buffer_free(&text);
    return process;
}

static void end_with_stopped_init(bool waits)
{
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    Sandbox *sandbox = start((SandboxOptions){0}, ends[1], "linger", "");
    close(ends[1]);
    cr_assert_eq(await_pipe(ends[0]), 1);
    cr_assert_eq(kill(find_init(), SIGSTOP), 0);
    for (int waited = 0; waits && sandbox_wait(sandbox, 100).state != SANDBOX_LOST; waited += 100)
        cr_assert_lt(waited, LONG_MILLISECONDS);
    sandbox_stop(sandbox);
    cr_assert_eq(await_pipe(ends[0]), 0);
    cr_assert_eq(rmdir(in_home("temporary")), 0, "something was left behind");
}

Test(sandbox, is_lost_if_its_init_is_stopped)
{
    enter(&(Setting){0});
    end_with_stopped_init(true);
}

Test(sandbox, can_be_ended_while_its_init_is_stopped)
{
    enter(&(Setting){NO_NAMESPACES});
    end_with_stopped_init(false);
}

GuardTest(dies_with_a_worker_that_is_killed_at_any_moment)
{
    enum { ROUNDS = 8, STEP_MICROSECONDS = 1500 };
    cr_assert(sandbox_check(&error), "%s", error.message);
    for (int round = 0; round <= ROUNDS; round++) {
        int ends[2];
        cr_assert_eq(pipe(ends), 0);
        pid_t worker = fork();
        cr_assert_geq(worker, 0);
        if (worker == 0)
            _exit(start(served, ends[1], "linger", "") && sleep(LONG_MILLISECONDS / 1000));
        close(ends[1]);
        if (round < ROUNDS)
            usleep(round * STEP_MICROSECONDS);
        else
            cr_expect_eq(await_pipe(ends[0]), 1);
        kill(worker, SIGKILL);
        waitpid(worker, NULL, 0);
        while (await_pipe(ends[0]) > 0)
            continue;
        close(ends[0]);
    }
}

static void *start_and_return(void *printed)
{
    return start((SandboxOptions){0}, *(int *)printed, "exit", "7");
}

GuardTest(starts_from_many_threads_at_once)
{
    pthread_t threads[4];
    int printed = memfd_create("printed", 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, start_and_return, &printed);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *sandbox;
        pthread_join(threads[i], &sandbox);
        cr_assert(sandbox, "%s", error.message);
        cr_assert_eq(sandbox_wait(sandbox, LONG_MILLISECONDS).code, 7);
        sandbox_stop(sandbox);
    }
}

GuardTest(runs_a_ready_binary)
{
    Variant binary = {"/bin/sh"};
    SandboxOptions options = {build, &binary, .script_name = "a.sh",
                              .script = &(Buffer){"exit 7", 6}};
    Sandbox *sandbox = sandbox_start(&options, &error);
    cr_assert(sandbox, "%s", error.message);
    cr_assert_eq(sandbox_wait(sandbox, LONG_MILLISECONDS).code, 7);
    sandbox_stop(sandbox);
}

GuardTest(names_a_missing_binary)
{
    cr_assert_null(sandbox_start(&(SandboxOptions){build, &(Variant){"absent"}}, &error));
    cr_assert(strstr(error.message, "'absent'") && strstr(error.message, strerror(ENOENT)), "%s",
              error.message);
}

ParameterizedTestParameters(sandbox, takes_the_strongest_method_that_is_left)
{
    return cr_make_param_array(Setting, settings, COUNT_OF(settings));
}

ParameterizedTest(Setting *setting, sandbox, takes_the_strongest_method_that_is_left)
{
    enter(setting);
    cr_assert(sandbox_check(&error), "%s", error.message);
    const SandboxMethod *method = sandbox_method();
    if (!(setting->lacks & NO_NAMESPACES)) {
        if (strstr(method->without_namespaces.message, "namespace"))
            cr_skip_test("bubblewrap cannot start here");
        cr_assert_str_eq(method->name, "bubblewrap", "%s", method->without_namespaces.message);
        return;
    }
    bool has_landlock = syscall(SYS_landlock_create_ruleset, NULL, 0, 1) > 0;
    cr_assert_str_eq(method->name, has_landlock ? "Landlock" : "seccomp");
    cr_assert(method->is_traced || !(setting->lacks & NO_NEWER_CALLS));
}

/* AppArmor on Ubuntu 24.04 lets a user namespace be made, but refuses its capabilities. */
Test(sandbox, does_without_bubblewrap_where_that_cannot_mount)
{
    enter(&(Setting){0});
    refuse_call(SCMP_SYS(mount), EPERM);
    cr_assert_eq(try("folder", ""), 0);
    cr_assert(strstr(output, in_home("temporary")), "%s", output);
}

Test(sandbox, refuses_without_any_method_and_says_how_to_get_one)
{
    enter(&(Setting){AS_IN_DOCKER | NO_NEWER_CALLS});
    /* Not all of ptrace, which LeakSanitizer needs. */
    refuse_if(SCMP_SYS(ptrace), EPERM, 0, UINT32_MAX, PTRACE_SEIZE);
    cr_assert_not(sandbox_check(&error));
    cr_assert(strstr(error.message, "--cap-add SYS_PTRACE"), "%s", error.message);
    cr_assert_null(start((SandboxOptions){0}, STDOUT_FILENO, "exit", "0"));
    cr_assert_eq(rmdir(in_home("temporary")), 0, "something was left behind");
}
