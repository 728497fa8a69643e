/* Finds the setting that keeps a method from working, and says how to change it. */
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/strlist.h"
#include "common/tools.h"
#include "worker/exec/sandbox/launch.h"

enum { SETTING_SIZE_MAX = 64 };

/* A kernel setting, the first character of the value that is in the way, and the remedy. */
typedef struct {
    const char *path;
    char value;
    const char *remedy;
} Obstacle;

static const Obstacle to_namespaces[] = {
    {"/proc/sys/kernel/apparmor_restrict_unprivileged_userns", '1',
     "sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"},
    {"/proc/sys/kernel/unprivileged_userns_clone", '0',
     "sudo sysctl kernel.unprivileged_userns_clone=1"},
    {"/proc/sys/user/max_user_namespaces", '0', "sudo sysctl user.max_user_namespaces=15000"},
    {"/proc/sys/user/max_net_namespaces", '0', "sudo sysctl user.max_net_namespaces=15000"},
    {NULL},
};

static const Obstacle to_tracing[] = {
    {"/proc/sys/vm/memfd_noexec", '2', "sudo sysctl vm.memfd_noexec=1"},
    {"/proc/sys/kernel/yama/ptrace_scope", '2', "sudo sysctl kernel.yama.ptrace_scope=1"},
    {"/proc/sys/kernel/yama/ptrace_scope", '3',
     "set kernel.yama.ptrace_scope=1 in /etc/sysctl.conf, and reboot"},
    {NULL},
};

static const char *first_remedy(const Obstacle *obstacle)
{
    for (; obstacle->path; obstacle++) {
        AUTO_BUFFER Buffer value = {0};
        if (file_read(obstacle->path, SETTING_SIZE_MAX, &value, &(Error){0}) &&
            buffer_string(&value)[0] == obstacle->value)
            return obstacle->remedy;
    }
    return NULL;
}

/* As in a container, or in a hardened service. */
static bool is_filtered(void)
{
    return prctl(PR_GET_SECCOMP) > 0;
}

static bool has_bubblewrap(void)
{
    const char *path = getenv("PATH");
    AUTO_STRINGS char **folders = NULL;
    strlist_split(&folders, path ? path : "/bin:/usr/bin", ":");
    array_each (folder, folders) {
        AUTO_FREE char *program = string_format("%s/bwrap", *folder);
        if (access(program, X_OK) == 0)
            return true;
    }
    return false;
}

const char *sandbox_remedy_for_namespaces(void)
{
    /* To lift a container's filter would lose more than namespaces inside it gain. */
    if (is_filtered())
        return NULL;
    if (has_bubblewrap())
        return first_remedy(to_namespaces);
    if (*TOOLS_PREFIX)
        return "deploy/quickstart install bubblewrap";
    return file_exists("/usr/bin/apt-get") ? "sudo apt-get install bubblewrap"
           : file_exists("/usr/bin/dnf")   ? "sudo dnf install bubblewrap"
                                           : "install bubblewrap";
}

const char *sandbox_remedy_for_tracing(void)
{
    const char *remedy = first_remedy(to_tracing);
    if (remedy || !is_filtered())
        return remedy;
    return "allow the ptrace system call (docker run --cap-add SYS_PTRACE; in a systemd unit, "
           "SystemCallFilter=ptrace)";
}
