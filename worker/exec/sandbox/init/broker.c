/* Judges the calls that a seccomp program cannot: tgkill, which abort() needs, and where there is
 * neither a namespace nor Landlock, those that take a path.
 *
 * Another thread may rewrite a path once it has been checked. So the call itself never runs: the
 * init copies the path, checks the copy, and opens, removes or renames the file on the caller's
 * behalf. It does so by the canonical name, which the interpreter cannot redirect, since it can
 * make no link and no folder. That name is found with realpath(), which reads a link in /proc as
 * text and so never enters another process's root or descriptors. The init has no capabilities
 * either. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "worker/exec/sandbox/init/internal.h"

enum {
    KEPT_FLAGS = O_ACCMODE | O_APPEND | O_CREAT | O_EXCL | O_TRUNC | O_DIRECTORY | O_NONBLOCK,
    PREFIX_SIZE = 64,
};

/* A path as a call gives it. */
typedef struct {
    int folder;
    uint64_t address;
} Operand;

static const char *rules, *rules_end;

bool broker_read_rules(void)
{
    struct stat status;
    if (fstat(INIT_RULESET, &status) != 0 ||
        (rules = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, INIT_RULESET, 0)) == MAP_FAILED)
        return print_failure("read the broker's rules");
    rules_end = rules + status.st_size;
    return true;
}

/* What follows `folder` in the path, which is "" or starts with a slash; or NULL. */
static const char *beneath(const char *folder, const char *path)
{
    size_t size = strlen(folder);
    bool is_inside = strncmp(path, folder, size) == 0 && (!path[size] || path[size] == '/');
    return is_inside ? path + size : NULL;
}

static bool is_own_proc(pid_t thread, const char *path)
{
    const char *rest = beneath("/proc", path);
    return rest && *rest && proc_has_thread((pid_t)strtol(rest + 1, NULL, 10), thread);
}

/* The most that any rule gives, or 0. The working folder itself may only be read. */
static PathAccess access_to(pid_t thread, const char *path)
{
    PathAccess most = is_own_proc(thread, path) ? PATH_READ : 0;
    for (const char *rule = rules; rule < rules_end; rule += strlen(rule) + 1) {
        const char *rest = beneath(rule + 1, path);
        PathAccess access = rest && !*rest && *rule == PATH_WORK ? PATH_READ : (PathAccess)*rule;
        if (rest && access > most)
            most = access;
    }
    return most;
}

/* These three return 0 or an errno. */

static int copy_path(pid_t thread, uint64_t address, char path[PATH_MAX])
{
    int memory = proc_open_memory(thread);
    if (memory < 0)
        return EACCES;
    ssize_t size = pread(memory, path, PATH_MAX, (off_t)address);
    close(memory);
    if (size <= 0 || !memchr(path, '\0', (size_t)size))
        return size == PATH_MAX ? ENAMETOOLONG : EFAULT;
    return *path ? 0 : ENOENT;
}

/* Any other way to /proc/self leads to the init's, which no rule allows. */
static int make_absolute(pid_t thread, Operand operand, char absolute[PREFIX_SIZE + PATH_MAX])
{
    char path[PATH_MAX] = "";
    int problem = copy_path(thread, operand.address, path);
    if (problem)
        return problem;
    const char *own = beneath("/proc/self", path);
    own = own ? own : beneath("/proc/thread-self", path);
    size_t size = PREFIX_SIZE + PATH_MAX;
    if (own)
        snprintf(absolute, size, "/proc/%d%s", thread, own);
    else if (*path == '/')
        snprintf(absolute, size, "%s", path);
    else if (operand.folder == AT_FDCWD)
        snprintf(absolute, size, "/proc/%d/cwd/%s", thread, path);
    else
        snprintf(absolute, size, "/proc/%d/fd/%d/%s", thread, operand.folder, path);
    return 0;
}

/* The last part need not exist. Unless `follows` is set, it is kept as it is. */
static int resolve(pid_t thread, Operand operand, bool follows, char path[PATH_MAX])
{
    char absolute[PREFIX_SIZE + PATH_MAX];
    int problem = make_absolute(thread, operand, absolute);
    if (problem)
        return problem;
    char *name = strrchr(absolute, '/') + 1;
    bool is_entry = *name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
    if (follows || !is_entry) {
        if (realpath(absolute, path))
            return 0;
        if (errno != ENOENT || !is_entry)
            return errno;
    }
    char folder[PATH_MAX];
    name[-1] = '\0';
    if (!realpath(*absolute ? absolute : "/", folder))
        return errno;
    int size = snprintf(path, PATH_MAX, "%s/%s", folder[1] ? folder : "", name);
    return size < PATH_MAX ? 0 : ENAMETOOLONG;
}

static Verdict result(int problem)
{
    return (Verdict){VERDICT_RETURN, -problem};
}

static Verdict open_file(pid_t thread, Operand operand, int flags, mode_t mode)
{
    char path[PATH_MAX] = "";
    if ((flags & O_TMPFILE) == O_TMPFILE)
        return result(EOPNOTSUPP);
    int problem = resolve(thread, operand, !(flags & O_NOFOLLOW), path);
    if (problem)
        return result(problem);
    PathAccess access = access_to(thread, path);
    bool writes = flags & (O_ACCMODE | O_CREAT | O_TRUNC);
    if (access < (writes ? PATH_WRITE : PATH_READ))
        return result(writes || faccessat(AT_FDCWD, path, F_OK, 0) == 0 ? EACCES : ENOENT);

    int kept = flags & KEPT_FLAGS & (access == PATH_WORK ? ~0 : ~(O_CREAT | O_EXCL));
    /* A named pipe must not hold up the init. */
    int file = open(path, kept | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC, mode & S_IRWXU);
    if (file < 0)
        return result(errno);
    fcntl(file, F_SETFL, kept);
    return (Verdict){VERDICT_FILE, file, flags & O_CLOEXEC};
}

static int resolve_working_file(pid_t thread, Operand operand, char path[PATH_MAX])
{
    int problem = resolve(thread, operand, false, path);
    return problem || access_to(thread, path) == PATH_WORK ? problem : EACCES;
}

static Verdict remove_file(pid_t thread, Operand operand, int flags)
{
    char path[PATH_MAX] = "";
    int problem = flags ? EACCES : resolve_working_file(thread, operand, path);
    return result(problem || unlink(path) == 0 ? problem : errno);
}

static Verdict rename_file(pid_t thread, Operand from, Operand to, int flags)
{
    char old[PATH_MAX] = "";
    char new[PATH_MAX] = "";
    int problem = flags ? EINVAL : resolve_working_file(thread, from, old);
    problem = problem ? problem : resolve_working_file(thread, to, new);
    return result(problem || rename(old, new) == 0 ? problem : errno);
}

/* Only the caller can make this call, so it must have no other thread to rewrite the path. */
static Verdict execute_file(pid_t thread, Operand operand)
{
    char path[PATH_MAX] = "";
    char stat[PROC_TEXT_SIZE];
    proc_read(thread, "stat", stat);
    if (proc_stat_field(stat, STAT_THREADS) != 1)
        return result(EPERM);
    int problem = resolve(thread, operand, true, path);
    if (problem || access_to(thread, path) != PATH_RUN)
        return result(problem ? problem : EACCES);
    return (Verdict){VERDICT_PROCEED};
}

Verdict broker_decide(const Call *call)
{
    pid_t thread = call->thread;
    const uint64_t *given = call->arguments;
    Operand plain = {AT_FDCWD, given[0]};
    Operand at = {(int)given[0], given[1]};
    Operand second_at = {(int)given[2], given[3]};
    switch (call->number) {
    case SYS_tgkill:
        return proc_has_thread((pid_t)given[0], thread) ? (Verdict){VERDICT_PROCEED}
                                                        : result(EPERM);
    case SYS_execve:
        return execute_file(thread, plain);
    case SYS_openat:
        return open_file(thread, at, (int)given[2], (mode_t)given[3]);
    case SYS_unlinkat:
        return remove_file(thread, at, (int)given[2]);
    case SYS_renameat:
        return rename_file(thread, at, second_at, 0);
    case SYS_renameat2:
        return rename_file(thread, at, second_at, (int)given[4]);
#ifdef SYS_open
    case SYS_open:
        return open_file(thread, plain, (int)given[1], (mode_t)given[2]);
    case SYS_creat:
        return open_file(thread, plain, O_WRONLY | O_CREAT | O_TRUNC, (mode_t)given[1]);
    case SYS_unlink:
        return remove_file(thread, plain, 0);
    case SYS_rename:
        return rename_file(thread, plain, (Operand){AT_FDCWD, given[1]}, 0);
#endif
    default: /* The interpreter has loaded a filter of its own. */
        return result(ENOSYS);
    }
}
