#include "master/workdir.h"

#include <criterion/criterion.h>

#include "common/files.h"
#include "tests/unit/master/fixture.h"

TestSuite(home, .init = fixture_open, .fini = fixture_close);

Test(home, a_holder_that_serves_no_http_does_not_inherit_the_last_masters_url)
{
    Error error;
    char *builds = home_build_path(folder, "");
    cr_assert(folder_make(builds, &error));
    free(builds);

    Claim *claim = home_claim(folder, &error);
    cr_assert(claim, "%s", error.message);
    claim_advertise(claim, "http://127.0.0.1:7732");
    char *url = home_master_url(folder);
    cr_assert_str_eq(url, "http://127.0.0.1:7732");
    free(url);
    claim_release(claim);

    claim = home_claim(folder, &error);
    cr_assert(claim, "%s", error.message);
    cr_expect_null(home_master_url(folder));
    claim_release(claim);
}
