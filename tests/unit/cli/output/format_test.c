#include <criterion/criterion.h>

#include "cli/output/format.h"
#include "common/memory.h"
#include "common/shell_word.h"

Test(wording, groups_digits_and_shows_the_two_largest_units)
{
    const struct {
        Phrase phrase;
        const char *text;
    } cases[] = {
        {format_count(999), "999"},
        {format_count(UINT64_MAX), "18,446,744,073,709,551,615"},
        {format_amount(1, "crash", "crashes"), "1 crash"},
        {format_amount(1000, "crash", "crashes"), "1,000 crashes"},
        {format_duration(59.9), "59s"},
        {format_duration(65), "1m05s"},
        {format_duration(5400), "1h30m"},
        {format_duration(7776000), "90d00h"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_assert_str_eq(cases[i].phrase.text, cases[i].text);
}

Test(wording, quotes_only_what_a_shell_would_misread)
{
    Buffer line = {0};
    add_shell_word(&line, "out/a-1");
    buffer_add_byte(&line, ' ');
    add_shell_word(&line, "it's $HOME");
    cr_assert_str_eq(line.data, "out/a-1 'it'\\''s $HOME'");
    buffer_free(&line);
}
