#include <criterion/criterion.h>
#include <fcntl.h>

#include "worker/language/parser_process.h"

enum { PATIENT_SECONDS = 120, REPLY_SIZE_MAX = 16 };

static void obey(void *context, Text request, Buffer *reply)
{
    (void)context;
    if (text_equals(request, text_of("crash")))
        __builtin_trap();
    for (volatile bool spins = text_equals(request, text_of("spin")); spins;)
        continue;
    if (text_equals(request, text_of("open")))
        request = text_of(open("/dev/null", O_RDONLY) < 0 ? "refused" : "opened");
    buffer_add_text(reply, request);
}

static Cell cell = {obey, NULL, PATIENT_SECONDS, REPLY_SIZE_MAX};
static Buffer answer;

static void close_cell(void)
{
    cell_close(&cell);
    buffer_free(&answer);
}

TestSuite(cell, .fini = close_cell);

Test(cell, a_crash_costs_only_its_own_request)
{
    cr_assert_eq(cell_ask(&cell, text_of("crash"), &answer), CELL_CRASHED);
    cr_assert_eq(cell_ask(&cell, text_of("next"), &answer), CELL_ANSWERED);
    cr_assert_str_eq(answer.data, "next");
}

Test(cell, a_hang_is_ended)
{
    cell.seconds = 2;
    cr_assert_eq(cell_ask(&cell, text_of("spin"), &answer), CELL_TIMED_OUT);
    cr_assert_eq(cell.child, 0);
}

Test(cell, no_file_can_be_opened)
{
    cr_assert_eq(cell_ask(&cell, text_of("open"), &answer), CELL_ANSWERED);
    cr_assert_str_eq(answer.data, "refused");
}

Test(cell, a_reply_past_the_limit_is_refused)
{
    cr_assert_eq(cell_ask(&cell, text_of("longer than the limit"), &answer), CELL_CRASHED);
}
