/* PHP loads opcache only from a shared library, which would have no coverage. So it is linked in,
 * and the linker puts these in the place of the functions that they wrap. */
#include <php.h>

#include <fcntl.h>

#include <Zend/zend_extensions.h>

extern zend_extension zend_extension_entry;

static zend_long is_enabled;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void __real_zend_startup_extensions(void);
int __real_fcntl(int descriptor, int command, void *argument);
__typeof__(__real_zend_startup_extensions) __wrap_zend_startup_extensions;
__typeof__(__real_fcntl) __wrap_fcntl;

void __wrap_zend_startup_extensions(void)
{
    if (cfg_get_long("opcache.enable_cli", &is_enabled) == SUCCESS && is_enabled)
        zend_register_extension(&zend_extension_entry, NULL);
    __real_zend_startup_extensions();
}

/* The sandbox has no file locks. Opcache needs none, since no other process shares its memory. */
int __wrap_fcntl(int descriptor, int command, void *argument)
{
    if (!is_enabled || (command != F_SETLK && command != F_SETLKW && command != F_GETLK))
        return __real_fcntl(descriptor, command, argument);
    if (command == F_GETLK)
        ((struct flock *)argument)->l_type = F_UNLCK;
    return 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */
