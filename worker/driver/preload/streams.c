/* Standard input and output lead to loop.c, whether the interpreter uses descriptors or stdio. The
 * latter does not call read() and write() by name, so it gets streams of our own. */
#include <dlfcn.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

#include "worker/driver/preload/preload.h"

static FILE *input, *output;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
INTERPOSED ssize_t read(int descriptor, void *bytes, size_t size)
{
    FIND_REAL(read);
    return descriptor == STDIN_FILENO ? (ssize_t)loop_read(bytes, size)
                                      : real(descriptor, bytes, size);
}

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

/* libc's own standard streams are never freed, so an interpreter may go on using a closed one. */
INTERPOSED int fclose(FILE *stream)
{
    FIND_REAL(fclose);
    return stream == input || stream == output ? fflush(stream) : real(stream);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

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
    loop_open();
}
