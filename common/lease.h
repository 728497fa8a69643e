/* A lock file that holds between nodes too. flock() alone does not: on BeeGFS, and on Lustre with
 * `localflock`, it ends at the node. So the holder also keeps a mark beside the file, PATH-NODE,
 * which a thread touches now and then.
 *
 * On its own node a lease is free as soon as its holder has ended. On others it is free once the
 * mark is two minutes old, so a holder that was suspended for that long may have lost it. */
#pragma once

#include <stdbool.h>

typedef struct Lease Lease;

/* Never waits. Returns NULL with errno, which is EWOULDBLOCK if another has it or is taking it. */
Lease *lease_take(const char *path);
bool lease_is_held(const Lease *lease);
/* Nobody on this node takes the lease while a copy of this descriptor is open. */
int lease_descriptor(const Lease *lease);
/* Removes its files. NULL is allowed. */
void lease_release(Lease *lease);

/* Makes a private folder, PREFIX and six letters, and takes the lease on its file `lock`. Returns
 * NULL with errno, or sets `*folder` for the caller to free. */
Lease *lease_make_folder(const char *prefix, char **folder);
/* The same lease, of a folder that exists. */
Lease *lease_take_folder(const char *folder);
/* Releases such a lease, and removes its folder if it was still held. */
void lease_remove_folder(Lease *lease, const char *folder);
