/* Standard input and output lead to loop.c, whether the interpreter uses descriptors or stdio. The
 * latter does not call read() and write() by name, so it gets streams of our own. */
#undef _FILE_OFFSET_BITS /* which would make one name of freopen() and freopen64() */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "worker/driver/preload/preload.h"

enum { CLOCK_BYTES = 6 };

static FILE *input, *output;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
INTERPOSED ssize_t read(int descriptor, void *bytes, size_t size)
{
    FIND_REAL(read);
    return descriptor == STDIN_FILENO ? (ssize_t)loop_read(bytes, size)
                                      : real(descriptor, bytes, size);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): what _FORTIFY_SOURCE makes of read(). */
ssize_t __read_chk(int descriptor, void *bytes, size_t size, size_t room);
INTERPOSED ssize_t __read_chk(int descriptor, void *bytes, size_t size, size_t room)
{
    if (size > room)
        abort();
    return read(descriptor, bytes, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

INTERPOSED ssize_t write(int descriptor, const void *bytes, size_t size)
{
    FIND_REAL(write);
    if (descriptor != STDOUT_FILENO)
        return real(descriptor, bytes, size);
    loop_write(bytes, size);
    return (ssize_t)size;
}

INTERPOSED ssize_t writev(int descriptor, const struct iovec *parts, int count)
{
    FIND_REAL(writev);
    if (descriptor != STDOUT_FILENO)
        return real(descriptor, parts, count);
    ssize_t size = 0;
    for (int i = 0; i < count; i++)
        size += write(descriptor, parts[i].iov_base, parts[i].iov_len);
    return size;
}

/* A shell that cannot read gets a few bytes from each look at the clock, as milliseconds. */
static struct timespec read_as_time(void)
{
    uint64_t bytes = 0;
    loop_read((char *)&bytes, CLOCK_BYTES);
    return (struct timespec){(time_t)(bytes / 1000), (long)(bytes % 1000 * 1000000)};
}

INTERPOSED int clock_gettime(clockid_t clock, struct timespec *now)
{
    FIND_REAL(clock_gettime);
    if (clock != CLOCK_REALTIME || !loop_reads_clock())
        return real(clock, now);
    *now = read_as_time();
    return 0;
}

INTERPOSED int gettimeofday(struct timeval *now, void *zone)
{
    FIND_REAL(gettimeofday);
    if (!loop_reads_clock())
        return real(now, zone);
    struct timespec time = read_as_time();
    TIMESPEC_TO_TIMEVAL(now, &time);
    return 0;
}

/* libc's own standard streams are never freed, so an interpreter may go on using a closed one. */
INTERPOSED int fclose(FILE *stream)
{
    FIND_REAL(fclose);
    return stream == input || stream == output ? fflush(stream) : real(stream);
}

/* libc would take a stream of our own for one of a file, and crash. */
INTERPOSED FILE *freopen(const char *path, const char *mode, FILE *stream)
{
    FIND_REAL(freopen);
    if (stream != input && stream != output)
        return real(path, mode, stream);
    errno = EPERM;
    return NULL;
}

INTERPOSED FILE *freopen64(const char *path, const char *mode, FILE *stream)
{
    return freopen(path, mode, stream);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

void streams_clear_end(void)
{
    clearerr_unlocked(input);
}

static ssize_t read_stream(void *cookie, char *bytes, size_t size)
{
    (void)cookie;
    return (ssize_t)loop_read(bytes, size);
}

static ssize_t write_stream(void *cookie, const char *bytes, size_t size)
{
    (void)cookie;
    loop_write(bytes, size);
    return (ssize_t)size;
}

__attribute__((constructor)) static void open_streams(void)
{
    stdin = input = fopencookie(NULL, "r", (cookie_io_functions_t){.read = read_stream});
    stdout = output = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_stream});
    input->_fileno = STDIN_FILENO;
    output->_fileno = STDOUT_FILENO;
    setvbuf(output, NULL, _IOLBF, 0);
    /* Looks them up before the snapshot, which would forget them after every script. */
    clock_gettime(CLOCK_REALTIME, &(struct timespec){0});
    gettimeofday(&(struct timeval){0}, NULL);
    loop_open();
}
