#include <criterion/criterion.h>

#include "cli/arguments.h"
#include "common/memory.h"

Test(durations, are_read_in_every_unit)
{
    static const struct {
        const char *text;
        uint64_t seconds;
    } cases[] = {
        {"90", 90},       {"90s", 90},  {"10m", 600},        {"1h30m", 5400},
        {"90d", 7776000}, {"2H", 7200}, {"1d1h1m1s", 90061},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t seconds;
        cr_assert(duration_parse(cases[i].text, &seconds), "%s", cases[i].text);
        cr_assert_eq(seconds, cases[i].seconds, "%s", cases[i].text);
    }
}

Test(durations, that_are_empty_ambiguous_or_endless_are_refused)
{
    static const char *const texts[] = {
        "",
        "0",
        "0s",
        "-5",
        "m",
        "10x",
        "1h30",
        "30m1h",
        "1m1m",
        "1.5h",
        "10ms",
        "213503982334602d",
        "99999999999999999999",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        uint64_t seconds;
        cr_assert_not(duration_parse(texts[i], &seconds), "%s", texts[i]);
    }
}
