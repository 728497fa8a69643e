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

static ParserProcess parser_process = {obey, NULL, PATIENT_SECONDS, REPLY_SIZE_MAX};
static Buffer answer;

static void close_parser_process(void)
{
    parser_process_close(&parser_process);
    buffer_free(&answer);
}

TestSuite(parser_process, .fini = close_parser_process);

Test(parser_process, a_crash_costs_only_its_own_request)
{
    cr_assert_eq(parser_process_request(&parser_process, text_of("crash"), &answer),
                 PARSER_PROCESS_CRASHED);
    cr_assert_eq(parser_process_request(&parser_process, text_of("next"), &answer),
                 PARSER_PROCESS_ANSWERED);
    cr_assert_str_eq(answer.data, "next");
}

Test(parser_process, a_hang_is_ended)
{
    parser_process.seconds = 2;
    cr_assert_eq(parser_process_request(&parser_process, text_of("spin"), &answer),
                 PARSER_PROCESS_TIMED_OUT);
    cr_assert_eq(parser_process.child, 0);
}

Test(parser_process, no_file_can_be_opened)
{
    cr_assert_eq(parser_process_request(&parser_process, text_of("open"), &answer),
                 PARSER_PROCESS_ANSWERED);
    cr_assert_str_eq(answer.data, "refused");
}

Test(parser_process, a_reply_past_the_limit_is_refused)
{
    cr_assert_eq(parser_process_request(&parser_process, text_of("longer than the limit"), &answer),
                 PARSER_PROCESS_CRASHED);
}
