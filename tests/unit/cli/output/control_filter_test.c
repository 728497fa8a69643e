#include <criterion/criterion.h>

#include "cli/output/control_filter.h"
#include "common/memory.h"

static const char *const CASES[][2] = {
    {"tab\tand newline\n", "tab\tand newline\n"},
    {"\033[2J\r\a\x7f.", "?[2J???."},
    {"C1 \xc2\x9b \xc2\x85 \x9b.", "C1 ? ? ?."},
    {"overlong \xe0\x80\x9b \xc0\x9b.", "overlong ? \xc0?."},
    {"after a broken start \xe2\xc2\x9b.", "after a broken start \xe2?."},
    {"\u202a\u202e \u2066\u2069 \u200e\u200f \u061c \u2028.", "?? ?? ?? ? ?."},
    {"Größe ě שלום \U0001f41b \xff.", "Größe ě שלום \U0001f41b \xff."},
};

static void assert_filtered(int buffering)
{
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        char *shown;
        size_t size;
        FILE *target = open_memstream(&shown, &size);
        ControlFilter filter = {target};
        FILE *stream = control_filter_open(&filter);
        setvbuf(stream, NULL, buffering, 0);
        for (const char *byte = CASES[i][0]; *byte; byte++)
            fputc(*byte, stream);
        cr_assert(fclose(stream) == 0 && fclose(target) == 0);
        cr_assert_str_eq(shown, CASES[i][1]);
        free(shown);
    }
}

Test(harmless, replaces_controls_and_nothing_else)
{
    assert_filtered(_IOFBF);
}

Test(harmless, sees_a_character_that_is_written_in_pieces)
{
    assert_filtered(_IONBF);
}

Test(harmless, passes_on_a_failure_to_write)
{
    FILE *target = fopen("/dev/full", "we");
    ControlFilter filter = {target};
    FILE *stream = control_filter_open(&filter);
    fputs("text", stream);
    cr_assert_eq(fflush(stream), EOF);
    fclose(stream);
    fclose(target);
}
