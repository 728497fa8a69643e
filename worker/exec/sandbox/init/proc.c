/* What /proc says of the interpreter. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "worker/exec/sandbox/init/internal.h"

enum { PATH_SIZE = 64 };

static int open_entry(pid_t process, const char *name, int access)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/%s", process, name);
    return open(path, access | O_CLOEXEC);
}

void proc_read(pid_t process, const char *name, char text[PROC_TEXT_SIZE])
{
    int file = open_entry(process, name, O_RDONLY);
    ssize_t size = file < 0 ? 0 : read(file, text, PROC_TEXT_SIZE - 1);
    text[size > 0 ? size : 0] = '\0';
    if (file >= 0)
        close(file);
}

uint64_t proc_stat_field(const char *stat, int field)
{
    /* The second field is a name in brackets, which may hold anything. */
    const char *at = strrchr(stat, ')');
    for (int passed = 2; at && passed < field; passed++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

bool proc_has_thread(pid_t process, pid_t thread)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task/%d", process, thread);
    return access(path, F_OK) == 0;
}

int proc_open_memory(pid_t thread)
{
    return open_entry(thread, "mem", O_RDWR);
}
