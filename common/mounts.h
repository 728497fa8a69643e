/* Which file systems other machines share. */
#pragma once

#include <sys/types.h>

/* "nfs4", "lustre"... if the path is on one; otherwise NULL. */
const char *mount_network_kind(const char *path);
/* The same for a device, by a table in the form of /proc/self/mountinfo. */
const char *mount_network_kind_in(const char *table, dev_t device);
