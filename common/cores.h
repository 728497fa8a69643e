#pragma once

/* How many cores this process may keep busy, by its affinity and its cgroups' quotas; at least 1.
 */
unsigned cores_available(void);
/* The tightest quota in cores, rounded up, of the groups in `memberships` (as /proc/self/cgroup has
 * them) and their ancestors under `root`; 0 if there is none. */
unsigned cores_in_quota(const char *root, const char *memberships);
