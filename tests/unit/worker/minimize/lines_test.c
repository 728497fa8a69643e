#include <criterion/criterion.h>

#include "worker/minimize/minimizer.h"

enum { NEEDED = 256 };

static size_t count_of(Text script, const char *part)
{
    size_t count = 0;
    AUTO_FREE char *copy = text_copy(script);
    for (const char *at = copy; (at = strstr(at, part)); at++)
        count++;
    return count;
}

/* As a compiler that fails from so many variables on, in a language that minds its indentation. */
static TestResult has_many_variables(void *runs, Candidate candidate)
{
    Text script = candidate.script;
    ++*(size_t *)runs;
    size_t indented = count_of(script, "    ");
    bool parses = indented == (count_of(script, "if ") > 0 ? count_of(script, "\n") - 1 : 0);
    return parses && count_of(script, " = ") >= NEEDED && count_of(script, "fail()") > 0
               ? TEST_PASSES
               : TEST_FAILS;
}

Test(lines, a_repetition_is_cut_to_the_length_that_is_needed_in_a_few_runs)
{
    size_t runs = 0;
    Minimizer minimizer = {has_many_variables, &runs};
    buffer_add_string(&minimizer.script, "if true:\n    noise()\n");
    for (int i = 0; i < 300; i++)
        buffer_printf(&minimizer.script, "    a%d = %d.5\n", i, i);
    buffer_add_string(&minimizer.script, "    fail()\n");
    minimize_by_lines(&minimizer);
    Text script = text_of_buffer(&minimizer.script);
    cr_expect_eq(count_of(script, "\n"), NEEDED + 1);
    cr_expect_eq(count_of(script, "    "), 0);
    cr_expect_lt(runs, 80, "%zu", runs);
    minimizer_free(&minimizer);
}
