#include "common/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/containers.h"
#include "common/files.h"
#include "common/log.h"
#include "common/strlist.h"
#include "common/tools.h"

enum {
    LIFELINE = 3,
    LOCK = 4,
    FIRST_UNUSED = 5,
    WAIT_STEP_MILLISECONDS = 5,
    REPORT_SECONDS = 30,
    TAIL_SIZE = 560, /* what an Error has room for, beside its context */
    OUTPUT_SIZE_MAX = 64 * 1024 * 1024,
};

/* The subprocess runs in a session of its own, beside a guard that waits on a pipe from us. The
 * pipe closes however we end, even by SIGKILL, and the guard then kills the whole process group. */
static const char GUARD[] = "{ read -r _ <&3; kill -s KILL 0; } & exec \"$@\" 3<&- 4<&-";

static const char FIXED_ENVIRONMENT[] =
    "PATH=" TOOLS_ON_PATH
    "/usr/bin:/bin:/usr/local/bin LC_ALL=C.UTF-8 TZ=UTC SOURCE_DATE_EPOCH=1700000000 "
    "ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:detect_stack_use_after_return=0";

/* Our own PATH finds bubblewrap and npm, and `target add` keeps it for the build command. */
__attribute__((constructor)) static void put_tools_on_path(void)
{
    if (!*TOOLS_PREFIX)
        return;
    const char *path = getenv("PATH");
    AUTO_FREE char *longer = string_format("%s%s", TOOLS_ON_PATH, path ? path : "/usr/bin:/bin");
    setenv("PATH", longer, true);
}

/* Any user can read a process's arguments, and a setting may hold a password. So each is the value
 * of a numbered variable of the guard's, where it means nothing to the shell. */
static char **wrapped_settings(const Subprocess *subprocess)
{
    AUTO_STRINGS char **settings = NULL;
    char **wrapped = NULL;
    strlist_split(&settings, FIXED_ENVIRONMENT, BLANKS);
    strlist_extend(&settings, subprocess->environment);
    for (size_t i = 0; i < arrlenu(settings); i++)
        strlist_add(&wrapped, "SETTING_%zu=%s", i, settings[i]);
    return wrapped;
}

/* `env` unwraps the settings, lets later ones replace earlier ones, and looks for the subprocess on
 * the new PATH. */
static char **guarded_arguments(const Subprocess *subprocess, size_t setting_count)
{
    char **arguments = NULL;
    AUTO_BUFFER Buffer references = {0};
    for (size_t i = 0; i < setting_count; i++)
        buffer_printf(&references, " ${SETTING_%zu}", i);
    strlist_split(&arguments, "/bin/sh -c", BLANKS);
    strlist_add(&arguments, "%s", GUARD);
    strlist_split(&arguments, "guard /usr/bin/env -i -S", BLANKS);
    strlist_add(&arguments, "%s", buffer_string(&references));
    strlist_extend(&arguments, subprocess->arguments);
    arrput(arguments, NULL);
    return arguments;
}

static void detach(posix_spawnattr_t *attributes)
{
    sigset_t signals;
    posix_spawnattr_init(attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(attributes, &signals);
    posix_spawnattr_setflags(attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
}

/* `given` holds what becomes each of the child's descriptors, or -1 for /dev/null. */
static pid_t spawn(const Subprocess *subprocess, const int given[FIRST_UNUSED])
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    /* Copies out of the way, since what is given may itself have one of the low numbers. */
    int copies[FIRST_UNUSED];
    for (int i = 0; i < FIRST_UNUSED; i++) {
        copies[i] = given[i] < 0 ? -1 : fcntl(given[i], F_DUPFD_CLOEXEC, FIRST_UNUSED);
        if (copies[i] < 0)
            posix_spawn_file_actions_addopen(&actions, i, "/dev/null", O_RDWR, 0);
        else
            posix_spawn_file_actions_adddup2(&actions, copies[i], i);
    }
    posix_spawn_file_actions_addclosefrom_np(&actions, FIRST_UNUSED);
    posix_spawn_file_actions_addchdir_np(&actions, subprocess->folder);
    posix_spawnattr_t attributes;
    detach(&attributes);

    AUTO_STRINGS char **settings = wrapped_settings(subprocess);
    AUTO_STRINGS char **arguments = guarded_arguments(subprocess, arrlenu(settings));
    arrput(settings, NULL);
    pid_t child = -1;
    int failure = posix_spawn(&child, "/bin/sh", &actions, &attributes, arguments, settings);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    for (int i = 0; i < FIRST_UNUSED; i++)
        if (copies[i] >= 0)
            close(copies[i]);
    errno = failure;
    return failure ? -1 : child;
}

static int await(pid_t child, const Subprocess *subprocess)
{
    const char *activity = subprocess->activity;
    double start = clock_seconds();
    int status = -1;
    for (int reported = 0; waitpid(child, &status, WNOHANG) == 0;) {
        poll(NULL, 0, WAIT_STEP_MILLISECONDS);
        if (subprocess->cancelled && *subprocess->cancelled)
            kill(-child, SIGKILL);
        if (activity && clock_seconds() - start >= reported + REPORT_SECONDS) {
            reported += REPORT_SECONDS;
            log_line(LOG_PROGRESS, "still %s (%d:%02d)", activity, reported / 60, reported % 60);
        }
    }
    return status;
}

/* The wait status, or -1 with errno. */
static int run(const Subprocess *subprocess, int output, int errors, int lock)
{
    int lifeline[2];
    if (output < 0 || pipe2(lifeline, O_CLOEXEC) != 0)
        return -1;
    int given[FIRST_UNUSED] = {-1, output, errors, [LIFELINE] = lifeline[0], [LOCK] = lock};
    pid_t child = spawn(subprocess, given);
    int status = child < 0 ? -1 : await(child, subprocess);
    close(lifeline[0]);
    close(lifeline[1]);
    return status;
}

static bool fail_with_log(const Subprocess *subprocess, const char *path, int log, Error *error)
{
    char tail[TAIL_SIZE + 1];
    off_t start = MAX(lseek(log, 0, SEEK_END) - TAIL_SIZE, 0);
    ssize_t size = pread(log, tail, TAIL_SIZE, start);
    while (size > 0 && tail[size - 1] == '\n')
        size--;
    tail[MAX(size, 0)] = '\0';
    if (!*tail)
        return fail(error, "%s failed, and printed nothing", subprocess->activity);
    const char *whole_lines = start > 0 ? strchr(tail, '\n') : NULL;
    return fail(error, "%s failed; its log, %s, ends:\n%s", subprocess->activity, path,
                whole_lines ? whole_lines + 1 : tail);
}

bool subprocess_run(Subprocess *subprocess, const char *log_path, int lock, Error *error)
{
    AUTO_CLOSE int log = open(log_path, O_RDWR | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
    int status = run(subprocess, log, log, lock);
    if (status < 0)
        fail_errno(error, "cannot start %s", subprocess->activity);
    else if (status != 0)
        fail_with_log(subprocess, log_path, log, error);
    strings_free(subprocess->arguments);
    strings_free(subprocess->environment);
    return status == 0;
}

static void add_file(Buffer *text, int file, size_t limit)
{
    off_t end = lseek(file, 0, SEEK_END);
    size_t capacity = MIN((size_t)MAX(end, 0), limit);
    AUTO_FREE char *bytes = allocate(capacity + 1);
    ssize_t size = pread(file, bytes, capacity, 0);
    buffer_add(text, bytes, (size_t)MAX(size, 0));
}

static char *take_lines(Buffer *text)
{
    char *lines = buffer_take(text);
    size_t size = strlen(lines);
    if (size > 0 && lines[size - 1] == '\n')
        lines[size - 1] = '\0';
    return lines;
}

bool subprocess_output(Subprocess *subprocess, Buffer *output, Error *error)
{
    AUTO_CLOSE int printed = memfd_create("output", MFD_CLOEXEC);
    AUTO_CLOSE int errors = memfd_create("errors", MFD_CLOEXEC);
    int status = run(subprocess, printed, errors, -1);
    if (status < 0) {
        fail_errno(error, "cannot start %s", subprocess->arguments[0]);
    } else if (status != 0) {
        Buffer said = {0};
        add_file(&said, errors, TAIL_SIZE);
        AUTO_FREE char *lines = take_lines(&said);
        fail(error, "%s", *lines ? lines : "it failed, and printed nothing");
    } else {
        add_file(output, printed, OUTPUT_SIZE_MAX);
    }
    strings_free(subprocess->arguments);
    strings_free(subprocess->environment);
    return status == 0;
}

char *shell_output(const char *script, const char *argument, char **environment)
{
    Subprocess shell = {.folder = "/"};
    strlist_extend(&shell.environment, environment);
    strlist_split(&shell.arguments, "sh -c", BLANKS);
    strlist_add(&shell.arguments, "%s", script);
    strlist_add(&shell.arguments, "sh");
    strlist_add(&shell.arguments, "%s", argument ? argument : "");
    Buffer output = {0};
    Error ignored;
    return subprocess_output(&shell, &output, &ignored) ? take_lines(&output) : NULL;
}
