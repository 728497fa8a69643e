/* Isolation without namespaces. Landlock hides the files and the memory of other processes; the
 * seccomp filter, which is the same under every method, takes away the network and signals. */
#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/containers.h"
#include "worker/exec/sandbox/launch.h"

enum {
    /* Newer than Debian 12's headers. */
    ACCESS_TRUNCATE = 1 << 14,
    TRUNCATE_VERSION = 3,

    ACCESS_OF_FIRST_VERSION = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1,
    ACCESS_READ = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR,
    ACCESS_RUN = ACCESS_READ | LANDLOCK_ACCESS_FS_EXECUTE,
    ACCESS_WRITE = ACCESS_READ | LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_TRUNCATE,
    ACCESS_WORK = ACCESS_WRITE | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_REMOVE_FILE,
};

typedef struct {
    int descriptor;
    uint64_t handled;
} Ruleset;

static bool ruleset_make(Ruleset *ruleset, Error *error)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < 0)
        return fail_errno(error, "the kernel does not offer it");
    ruleset->handled =
        ACCESS_OF_FIRST_VERSION | (version >= TRUNCATE_VERSION ? ACCESS_TRUNCATE : 0);
    struct landlock_ruleset_attr attributes = {.handled_access_fs = ruleset->handled};
    ruleset->descriptor =
        (int)syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0);
    return ruleset->descriptor >= 0 || fail_errno(error, "cannot make a Landlock ruleset");
}

static bool allow(const Ruleset *ruleset, const char *path, uint64_t access, Error *error)
{
    int file = open(path, O_PATH | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT || errno == EACCES || fail_errno(error, "cannot open %s", path);
    struct stat status;
    if (fstat(file, &status) == 0 && !S_ISDIR(status.st_mode))
        access &= ~LANDLOCK_ACCESS_FS_READ_DIR;
    struct landlock_path_beneath_attr rule = {access & ruleset->handled, file};
    bool ok = syscall(SYS_landlock_add_rule, ruleset->descriptor, LANDLOCK_RULE_PATH_BENEATH, &rule,
                      0) == 0 ||
              fail_errno(error, "cannot make a Landlock rule for %s", path);
    close(file);
    return ok;
}

bool isolate_with_landlock(Launch *launch, const SandboxOptions *options, Error *error)
{
    static const uint64_t accesses[] = {
        [PATH_READ] = ACCESS_READ,
        [PATH_RUN] = ACCESS_RUN,
        [PATH_WRITE] = ACCESS_WRITE,
        [PATH_WORK] = ACCESS_WORK,
    };
    Ruleset ruleset = {0};
    if (!ruleset_make(&ruleset, error))
        return false;
    launch->ruleset = ruleset.descriptor;

    PathRule *rules = NULL;
    /* Sanitizers read /proc/self, which is another folder for every process. */
    bool ok = allow(&ruleset, "/proc", ACCESS_READ, error) &&
              path_rules_make(&rules, launch, options, error);
    array_each (rule, rules)
        ok = ok && allow(&ruleset, rule->path, accesses[rule->access], error);
    path_rules_free(rules);
    return ok;
}
