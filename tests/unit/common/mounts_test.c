#include <criterion/criterion.h>
#include <sys/sysmacros.h>

#include "common/mounts.h"

static const char TABLE[] = "22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
                            "30 22 0:41 / /home rw shared:7 master:2 - nfs4 files:/home rw\n"
                            "31 22 0:410 / /nfs rw - tmpfs nfs rw\n"
                            "32 22 0:52 / /a\\040-\\040b rw - fuse.sshfs far:/ rw";

Test(mounts, tell_network_file_systems_from_local_ones)
{
    cr_assert_str_eq(mount_network_kind_in(TABLE, makedev(0, 41)), "nfs4");
    cr_assert_str_eq(mount_network_kind_in(TABLE, makedev(0, 52)), "fuse.sshfs");
    cr_assert_null(mount_network_kind_in(TABLE, makedev(8, 1)));
    cr_assert_null(mount_network_kind_in(TABLE, makedev(0, 410)));
    cr_assert_null(mount_network_kind_in(TABLE, makedev(9, 9)));
}
