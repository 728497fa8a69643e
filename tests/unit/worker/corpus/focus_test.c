/* Where a focus aims, on the real mruby. */
#include "worker/corpus/focus.h"

#include <criterion/criterion.h>

#include "common/strlist.h"
#include "tests/unit/worker/fuzzer_fixture.h"

enum { PICKS = 4000 };

TestSuite(focus, .init = open_mruby, .fini = fixture_close);

/* The focus is told of no program. */
static double share_of_string_method(const char *name)
{
    char **patterns = NULL;
    strlist_add(&patterns, "String#%s", name);
    Focus *focus = focus_new(fixture.build, fixture.model, patterns);
    focus_add_type(focus, type_named("String"));
    size_t hits = 0;
    for (size_t i = 0; i < PICKS; i++)
        hits += focus_pick(focus, &fixture.rng).attribute == string_method(name);
    focus_free(focus);
    strings_free(patterns);
    return (double)hits / PICKS;
}

Test(focus, the_other_methods_of_its_owner_do_not_crowd_out_a_named_one)
{
    start_with_string();
    cr_assert_float_eq(share_of_string_method("rindex"), 0.5 * 2 / 3, 0.05);
}

Test(focus, a_named_method_is_reached_once_a_call_succeeds)
{
    explore("rindex", OP_STRING, "a");
    cr_assert_float_eq(share_of_string_method("rindex"), 0.9 * 2 / 3, 0.05);
}
