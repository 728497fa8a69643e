#include "master/campaign/workdir.h"

#include <criterion/criterion.h>

#include "common/files.h"
#include "tests/unit/master/fixture.h"

TestSuite(home, .init = fixture_open, .fini = fixture_close);

Test(home, a_holder_that_serves_no_http_does_not_inherit_the_last_masters_url)
{
    Error error;
    char *builds = workdir_build_path(folder, "");
    cr_assert(folder_make(builds, &error));
    free(builds);

    DirLock *dir_lock = workdir_lock(folder, &error);
    cr_assert(dir_lock, "%s", error.message);
    dir_lock_advertise(dir_lock, "http://127.0.0.1:7732");
    char *url = workdir_master_url(folder);
    cr_assert_str_eq(url, "http://127.0.0.1:7732");
    free(url);
    dir_lock_release(dir_lock);

    dir_lock = workdir_lock(folder, &error);
    cr_assert(dir_lock, "%s", error.message);
    cr_expect_null(workdir_master_url(folder));
    dir_lock_release(dir_lock);
}
