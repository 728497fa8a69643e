/* Resident memory, read from /proc. No resource limit bounds it, and ASan cannot run under a limit
 * on address space. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "worker/exec/sandbox/init/internal.h"

enum {
    /* An idle thread is nearly free, but the machine has only so many process ids. */
    THREAD_CHARGE = 256 << 10,
    STAT_THREADS = 20, /* fields of /proc/PID/stat, from 1 */
    STAT_RESIDENT_PAGES = 24,
    TEXT_SIZE = 1024,
    PROCESSES_MAX = 256,
};

static void read_text(const char *path, char text[TEXT_SIZE])
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? 0 : read(file, text, TEXT_SIZE - 1);
    text[size > 0 ? size : 0] = '\0';
    if (file >= 0)
        close(file);
}

static uint64_t stat_field(const char *stat, int field)
{
    /* The second field is a name in brackets, which may hold anything. */
    const char *at = strrchr(stat, ')');
    for (int passed = 2; at && passed < field; passed++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

static uint64_t memory_of(long process)
{
    char path[64];
    char stat[TEXT_SIZE];
    snprintf(path, sizeof path, "/proc/%ld/stat", process);
    read_text(path, stat);
    return stat_field(stat, STAT_RESIDENT_PAGES) * (uint64_t)getpagesize() +
           stat_field(stat, STAT_THREADS) * THREAD_CHARGE;
}

static int add_children(long parent, long *processes, int count)
{
    char path[64];
    char children[TEXT_SIZE];
    snprintf(path, sizeof path, "/proc/%ld/task/%ld/children", parent, parent);
    read_text(path, children);
    char *next = children;
    for (long child; count < PROCESSES_MAX && (child = strtol(next, &next, 10)) > 0;)
        processes[count++] = child;
    return count;
}

uint64_t memory_in_use(void)
{
    long processes[PROCESSES_MAX];
    uint64_t total = 0;
    int count = add_children(getpid(), processes, 0);
    for (int i = 0; i < count; i++) {
        total += memory_of(processes[i]);
        count = add_children(processes[i], processes, count);
    }
    return total;
}
