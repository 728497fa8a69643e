#include <criterion/criterion.h>

#include "master/api/access.h"
#include "tests/unit/master/fixture.h"

TestSuite(access, .init = fixture_open, .fini = fixture_close);

static bool redeems(Access *access, char *code)
{
    bool good = access_redeem(access, code);
    free(code);
    return good;
}

Test(access, refuses_a_code_that_has_expired_or_is_of_another_token)
{
    Error error;
    Access *access = access_open(folder, &error);
    cr_assert(redeems(access, sign_in_code(access_token(access), 3600)));
    cr_assert_not(redeems(access, sign_in_code(access_token(access), 0)));
    cr_assert_not(redeems(access, sign_in_code("another", 3600)));
    cr_assert_not(access_redeem(access, ""));
    access_close(access);
}

Test(access, takes_a_code_once_even_across_a_restart)
{
    Error error;
    Access *access = access_open(folder, &error);
    char *code = sign_in_code(access_token(access), 3600);
    cr_assert(access_redeem(access, code));
    cr_assert_not(access_redeem(access, code));
    access_close(access);
    access = access_open(folder, &error);
    cr_assert_not(redeems(access, code));
    access_close(access);
}
