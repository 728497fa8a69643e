/* Finds the strongest method of isolation that works here, by trying each. */
#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "common/files.h"
#include "common/memory.h"
#include "worker/exec/sandbox/launch.h"

static const Method methods[] = {
    {"bubblewrap", isolate_with_bubblewrap, CONFINE_NAMESPACES, INTERCEPT_NONE},
    {"bubblewrap", isolate_with_old_bubblewrap, CONFINE_NAMESPACES, INTERCEPT_NONE},
    {"Landlock", isolate_with_landlock, CONFINE_LANDLOCK, INTERCEPT_NOTIFY},
    {"Landlock", isolate_with_landlock, CONFINE_LANDLOCK, INTERCEPT_TRACE},
    {"seccomp", isolate_with_broker, CONFINE_BROKER, INTERCEPT_NOTIFY},
    {"seccomp", isolate_with_broker, CONFINE_BROKER, INTERCEPT_TRACE},
};

static SandboxMethod in_use;

static bool works(const Method *method, Error *error)
{
    Init init;
    if (!method_start(method, &(SandboxOptions){0}, &init, error))
        return false;
    bool ok = init_await_trial(&init, error);
    init_stop(&init);
    return ok;
}

static bool check_machine(Error *error)
{
    static const struct {
        const char *path, *remedy;
    } needs[] = {
        {"/proc/self/exe", "mount -t proc proc /proc"},
        {"/dev/null", "mount -t devtmpfs dev /dev"},
        {"/proc/thread-self/children", "use a kernel that has CONFIG_PROC_CHILDREN"},
    };
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        if (!file_exists(needs[i].path))
            return fail(error, "no sandbox works without %s" SANDBOX_REMEDY_PREFIX "%s",
                        needs[i].path, needs[i].remedy);
    return true;
}

static void refuse(const Error reasons[CONFINE_COUNT], Error *error)
{
    const char *last = reasons[CONFINE_BROKER].message;
    bool is_forbidden = strstr(last, strerror(EPERM)) || strstr(last, strerror(EACCES));
    const char *remedy = strstr(last, "TMPDIR") ? "set TMPDIR to a folder that you may write"
                         : is_forbidden         ? sandbox_remedy_for_tracing()
                                                : NULL;
    remedy = remedy ? remedy : sandbox_remedy_for_namespaces();
    fail(error,
         "no sandbox works here, and programs never run without one\n"
         "  bubblewrap: %.240s\n  Landlock: %.240s\n  seccomp: %.240s" SANDBOX_REMEDY_PREFIX "%s",
         reasons[CONFINE_NAMESPACES].message, reasons[CONFINE_LANDLOCK].message, last,
         remedy ? remedy
                : "allow user namespaces and install bubblewrap, or use Linux 5.19 or later");
}

static const Method *find_method(Error *error)
{
    Error reasons[CONFINE_COUNT] = {0};
    if (!check_machine(error))
        return NULL;
    for (const Method *method = methods; method < methods + COUNT_OF(methods); method++) {
        if (!works(method, &reasons[method->confinement]))
            continue;
        in_use = (SandboxMethod){method->name, method->interception == INTERCEPT_TRACE};
        if (method->confinement != CONFINE_NAMESPACES)
            in_use.without_namespaces = reasons[CONFINE_NAMESPACES];
        return method;
    }
    refuse(reasons, error);
    return NULL;
}

/* Only a success is remembered, since a failure may be a passing lack of memory or descriptors. */
const Method *method_choose(Error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static const Method *chosen;
    pthread_mutex_lock(&lock);
    if (!chosen)
        chosen = find_method(error);
    const Method *method = chosen;
    pthread_mutex_unlock(&lock);
    return method;
}

bool sandbox_check(Error *error)
{
    return method_choose(error) != NULL;
}

const SandboxMethod *sandbox_method(void)
{
    return &in_use;
}
