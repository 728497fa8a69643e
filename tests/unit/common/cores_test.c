#include <criterion/criterion.h>

#include "common/cores.h"
#include "common/files.h"
#include "common/memory.h"

static void put(const char *root, const char *group, const char *name, const char *text)
{
    char *folder = string_format("%s/%s", root, group);
    char *path = string_format("%s/%s", folder, name);
    Error error;
    cr_assert(folder_make(folder, &error) && file_write(path, text, strlen(text), 0644, &error));
    free(path);
    free(folder);
}

Test(cores, follow_the_tightest_quota_of_a_group_and_its_ancestors)
{
    char root[] = "/tmp/specular-cores-XXXXXX";
    cr_assert_not_null(mkdtemp(root));
    put(root, "jobs", "cpu.max", "250000 100000\n");
    put(root, "jobs/one", "cpu.max", "800000 100000\n");
    put(root, "free", "cpu.max", "max 100000\n");
    put(root, "cpu/old", "cpu.cfs_quota_us", "200000\n");
    put(root, "cpu/old", "cpu.cfs_period_us", "100000\n");
    cr_expect_eq(cores_in_quota(root, "0::/jobs/one\n"), 3);
    cr_expect_eq(cores_in_quota(root, "0::/free\n"), 0);
    cr_expect_eq(cores_in_quota(root, "5:memory:/old\n4:cpu:/old\n"), 2);
    Error error;
    folder_remove(root, &error);
}
