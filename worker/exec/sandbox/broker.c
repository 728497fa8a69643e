/* Isolation with seccomp alone. The init opens files on the interpreter's behalf (init/broker.c),
 * by the rules that are written here. */
#include <stdlib.h>
#include <sys/mman.h>

#include "common/containers.h"
#include "common/files.h"
#include "worker/exec/sandbox/launch.h"

/* What libc, sanitizers and collectors read in /proc, besides the process's own folder. */
static const char *const machine_facts[] = {"/proc/cpuinfo", "/proc/meminfo", "/proc/stat",
                                            "/proc/sys/vm"};

static void write_rule(Buffer *text, const char *path, PathAccess access)
{
    AUTO_FREE char *canonical = realpath(path, NULL);
    if (canonical)
        buffer_printf(text, "%c%s%c", access, canonical, '\0');
}

bool isolate_with_broker(Launch *launch, const SandboxOptions *options, Error *error)
{
    PathRule *rules = NULL;
    AUTO_BUFFER Buffer text = {0};
    bool ok = path_rules_make(&rules, launch, options, error);
    array_each (rule, rules)
        write_rule(&text, rule->path, rule->access);
    path_rules_free(rules);
    for (size_t i = 0; i < COUNT_OF(machine_facts); i++)
        write_rule(&text, machine_facts[i], PATH_READ);

    launch->ruleset = memfd_create("rules", MFD_CLOEXEC);
    return ok &&
           ((launch->ruleset >= 0 && descriptor_write(launch->ruleset, text.data, text.size)) ||
            fail_errno(error, "cannot hold the broker's rules in memory"));
}
