#include <criterion/criterion.h>

#include "master/ingest/uptime.h"

static const uint64_t SECOND = UINT64_C(1000) * 1000;

Test(uptime, starts_with_the_first_execution_and_stands_still_in_a_pause)
{
    Uptime uptime = {0};
    Progress progress = {0};
    uptime_advance(&uptime, &progress, 0, 50 * SECOND);
    uptime_advance(&uptime, &progress, SECOND, 60 * SECOND);
    cr_assert_eq(progress.microseconds, SECOND);
    uptime_advance(&uptime, &progress, SECOND, 600 * SECOND);
    cr_assert_eq(progress.microseconds, 2 * SECOND);
}

Test(uptime, runs_no_faster_with_more_workers_or_a_wrong_clock)
{
    Uptime uptime = {0};
    Progress progress = {0};
    for (uint64_t half = 1; half <= 20; half++) {
        progress.execs += 500;
        uptime_advance(&uptime, &progress, half * SECOND, half * SECOND / 2);
    }
    cr_assert_eq(progress.microseconds, 10 * SECOND);
    cr_assert_eq(progress.recent_speed, 1000);
}
