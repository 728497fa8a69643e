#include "tests/harnesses/harness.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/files.h"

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
