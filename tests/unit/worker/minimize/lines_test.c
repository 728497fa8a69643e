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

static TestResult has_first_and_last(void *context, Candidate candidate)
{
    (void)context;
    return count_of(candidate.script, "a0 ") && count_of(candidate.script, "a39 ") ? TEST_PASSES
                                                                                   : TEST_FAILS;
}

Test(lines, the_lines_of_a_short_repetition_are_dropped_one_by_one)
{
    Minimizer minimizer = {has_first_and_last};
    for (int i = 0; i < 40; i++)
        buffer_printf(&minimizer.script, "a%d = 1\n", i);
    minimize_by_lines(&minimizer);
    cr_expect_str_eq(minimizer.script.data, "a0 = 1\na39 = 1\n");
    minimizer_free(&minimizer);
}

Test(lines, a_repetition_within_one_line_is_shortened)
{
    Minimizer minimizer = {has_first_and_last};
    for (int i = 0; i < 300; i++)
        buffer_printf(&minimizer.script, "a%d = 1;", i);
    minimize_by_lines(&minimizer);
    cr_expect_str_eq(minimizer.script.data, "a0 = 1;a39 = 1;");
    minimizer_free(&minimizer);
}
