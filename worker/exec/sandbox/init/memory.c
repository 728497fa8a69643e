/* Resident memory, read from /proc. No resource limit bounds it, and ASan cannot run under a limit
 * on address space. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "worker/exec/sandbox/init/internal.h"

enum {
    /* An idle thread is nearly free, but the machine has only so many process ids. */
    THREAD_CHARGE = 256 << 10,
    PROCESSES_MAX = 256,
};

static uint64_t memory_of(pid_t process)
{
    char stat[PROC_TEXT_SIZE];
    proc_read(process, "stat", stat);
    return proc_stat_field(stat, STAT_RESIDENT_PAGES) * (uint64_t)getpagesize() +
           proc_stat_field(stat, STAT_THREADS) * THREAD_CHARGE;
}

static int add_children(pid_t parent, pid_t *processes, int count)
{
    char name[32];
    char children[PROC_TEXT_SIZE];
    snprintf(name, sizeof name, "task/%d/children", parent);
    proc_read(parent, name, children);
    char *next = children;
    for (long child; count < PROCESSES_MAX && (child = strtol(next, &next, 10)) > 0;)
        processes[count++] = (pid_t)child;
    return count;
}

uint64_t memory_in_use(void)
{
    pid_t processes[PROCESSES_MAX];
    uint64_t total = 0;
    int count = add_children(getpid(), processes, 0);
    for (int i = 0; i < count; i++) {
        total += memory_of(processes[i]);
        count = add_children(processes[i], processes, count);
    }
    return total;
}
