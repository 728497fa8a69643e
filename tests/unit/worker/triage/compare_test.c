/* Which crashes of one script count as the same bug. */
#include "worker/triage/compare.h"

#include <criterion/criterion.h>

#include "common/containers.h"
#include "common/text.h"

/* The functions, innermost first, with spaces between them. */
static CrashRecord crash_in(uint64_t bucket, const char *stack)
{
    CrashRecord crash = {bucket, string_copy("SEGV"), CRASH_MEMORY_READ};
    for (Text rest = text_of(stack); rest.size > 0;) {
        Text name = text_split(&rest, ' ');
        arrput(crash.stack, string_format("%.*s", (int)name.size, name.bytes));
        if (arrlen(crash.frames) < 3 && name.bytes[0] != '_')
            arrput(crash.frames, string_copy(arrlast(crash.stack)));
    }
    return crash;
}

Test(compare, only_a_shared_real_frame_confirms_another_bucket)
{
    static const struct {
        const char *first, *second;
        bool confirms;
    } cases[] = {
        {"check sort vm_exec main", "_memcpy a b c sort vm_exec main", true},
        {"vm_exec vm_run vm_load main", "vm_exec vm_run vm_load main", true},
        {"sort vm_exec vm_run main", "join vm_exec vm_run main", false},
        {"_memcpy sort vm_exec main", "_memcpy join vm_exec main", false},
        {"sort vm_exec each vm_exec", "join vm_exec each vm_exec", false},
        {"sort vm_exec main", "join vm_exec sort vm_exec main", false},
        {"vm_free sort vm_exec", "vm_free join vm_exec", false},
    };
    Build build = {0};
    arrput(build.crash_rules.ignored_frames, "vm_*");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CrashRecord first = crash_in(1, cases[i].first), second = crash_in(2, cases[i].second);
        cr_expect_eq(crash_is_confirmed_by(&build, &first, &second), cases[i].confirms, "case %zu",
                     i);
        cr_expect_eq(crash_is_confirmed_by(&build, &second, &first), cases[i].confirms, "case %zu",
                     i);
        crash_record_free(&first);
        crash_record_free(&second);
    }
    arrfree(build.crash_rules.ignored_frames);
}
