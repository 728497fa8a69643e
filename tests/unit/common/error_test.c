#include <criterion/criterion.h>
#include <errno.h>

#include "common/error.h"

Test(error, gathers_context_on_its_way_up)
{
    Error error;
    errno = ENOENT;
    cr_assert_not(fail_errno(&error, "cannot read %s", "a.db"));
    cr_assert_not(fail_within(&error, "cannot open campaign '%s'", "a"));
    cr_assert_str_eq(error.message,
                     "cannot open campaign 'a': cannot read a.db: No such file or directory");
}
