/* A runner's standard error. It is a pipe to the server, which keeps the end, since a file would
 * fill up before the report that matters. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "worker/driver/runtime.h"

enum { READ_SIZE = 64 * 1024 };

static const char separator[] = "\0end of a script's output";
static char kept[SHM_OUTPUT_MAX + READ_SIZE];

bool output_separate(void)
{
    return TEMP_FAILURE_RETRY(write(STDERR_FILENO, separator, sizeof separator)) > 0;
}

Range output_follow(int pipe)
{
    Range output = {kept, kept};
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(pipe, output.end, READ_SIZE))) > 0;) {
        char *end = output.end + got;
        char *start = end - kept > SHM_OUTPUT_MAX ? end - SHM_OUTPUT_MAX : kept;
        for (char *at; (at = memmem(start, (size_t)(end - start), separator, sizeof separator));)
            start = at + sizeof separator;
        memmove(kept, start, (size_t)(end - start));
        output.end = kept + (end - start);
    }
    return output;
}
