#include "common/cores.h"

#include <sched.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"

enum { FILE_SIZE_MAX = 64 * 1024 };

static void append_file(const char *folder, const char *name, Buffer *text)
{
    AUTO_FREE char *path = string_format("%s/%s", folder, name);
    Error absent;
    file_read(path, FILE_SIZE_MAX, text, &absent);
}

/* Version 2 has "QUOTA PERIOD" in one file, and version 1 a file for each. */
static unsigned quota_of(const char *group)
{
    AUTO_BUFFER Buffer text = {0};
    append_file(group, "cpu.max", &text);
    append_file(group, "cpu.cfs_quota_us", &text);
    append_file(group, "cpu.cfs_period_us", &text);
    char *rest;
    long quota = strtol(buffer_string(&text), &rest, 10);
    long period = strtol(rest, NULL, 10);
    return quota > 0 && period > 0 ? (unsigned)((quota - 1) / period + 1) : 0;
}

static unsigned tighter(unsigned a, unsigned b)
{
    return a && b ? MIN(a, b) : a + b;
}

/* The line is "ID:CONTROLLERS:PATH". */
static unsigned quota_of_line(const char *root, char *line)
{
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    if (!line)
        return 0;
    AUTO_FREE char *group = string_format("%s/%s%s/", root, controllers, line);
    const char *top = group + strlen(root);
    unsigned cores = 0;
    for (char *slash; (slash = strrchr(top, '/'));) {
        *slash = '\0';
        cores = tighter(cores, quota_of(group));
    }
    return cores;
}

unsigned cores_in_quota(const char *root, const char *memberships)
{
    AUTO_FREE char *lines = string_copy(memberships);
    unsigned cores = 0;
    for (char *rest = lines; rest;)
        cores = tighter(cores, quota_of_line(root, strsep(&rest, "\n")));
    return cores;
}

unsigned cores_available(void)
{
    cpu_set_t allowed;
    long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    AUTO_BUFFER Buffer memberships = {0};
    append_file("/proc/self", "cgroup", &memberships);
    unsigned quota = cores_in_quota("/sys/fs/cgroup", buffer_string(&memberships));
    return tighter((unsigned)MAX(cores, 1), quota);
}
