/* A static libc loads plug-ins from the machine that it runs on, and with them that machine's libc,
 * which crashes unless the versions match. The linker's --wrap sends the calls that would here. */
#include <errno.h>
#include <iconv.h>
#include <stddef.h>

/* NOLINTBEGIN(bugprone-reserved-identifier, performance-no-int-to-ptr) */
void *__wrap_dlopen(const char *file, int mode);
iconv_t __wrap_iconv_open(const char *to, const char *from);

/* libdw would load a client for debuginfod. */
void *__wrap_dlopen(const char *file, int mode)
{
    (void)file, (void)mode;
    return NULL;
}

iconv_t __wrap_iconv_open(const char *to, const char *from)
{
    (void)to, (void)from;
    errno = ENOTSUP;
    return (iconv_t)-1;
}
/* NOLINTEND(bugprone-reserved-identifier, performance-no-int-to-ptr) */
