#include "tests/harnesses/harness.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/files.h"

/* libFuzzer's own time limit goes by the clock, which says little on a busy machine. */
static void finish(int number)
{
    (void)number;
    raise(SIGUSR1);
}

__attribute__((constructor)) static void finish_at_cpu_limit(void)
{
    signal(SIGXCPU, finish);
}

void harness_write(const char *name, const void *bytes, size_t size)
{
    Error error;
    /* ext4 writes a file that was emptied and filled again to the disk at once. */
    unlink(name);
    harness_check(file_write(name, bytes, size, 0600, &error));
}

void harness_check(bool promise)
{
    if (!promise)
        abort();
}
