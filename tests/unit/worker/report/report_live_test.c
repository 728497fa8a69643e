/* The reports of real programs, run in the sandbox. */
#include <criterion/criterion.h>

#include "common/containers.h"
#include "common/strlist.h"
#include "worker/exec/sandbox/sandbox.h"
#include "worker/exec/sanitizer_options.h"
#include "worker/report/report.h"

enum { PATIENCE = 120 * 1000 };

static Build build = {
    .folder = TOY_FOLDER,
    .variants = {[VARIANT_SANITIZED] = {"toy_interpreter"}, [VARIANT_STOCK] = {"toy_rebuilt"}},
};
static ReportReader *reader;
static CrashRecord crash;

static void set_up(void)
{
    arrput(build.crash_rules.ignored_frames, "toy_*");
    arrput(build.crash_rules.abort_frames, "crash");
    arrput(build.crash_rules.fatal_messages, "toy is broken*");
    reader = report_reader_new(&build);
}

static void tear_down(void)
{
    crash_record_free(&crash);
    report_reader_free(reader);
}

TestSuite(report_live, .init = set_up, .fini = tear_down);

static SandboxStatus run(VariantId kind, const char *script, Buffer *output)
{
    Variant binary = build.variants[kind];
    char *words = string_copy(script);
    for (char *rest = words; rest;)
        arrput(binary.arguments, strsep(&rest, " "));
    SandboxOptions plan = {
        .folder = build.folder,
        .binary = &binary,
        .environment = (const char *[]){ASAN_VARIABLE, UBSAN_VARIABLE, NULL},
        .keeps_errors = true,
        .traces = true,
    };
    Error error;
    Sandbox *sandbox = sandbox_start(&plan, &error);
    cr_assert(sandbox, "%s", error.message);
    SandboxStatus status = sandbox_wait(sandbox, PATIENCE);
    sandbox_read_errors(sandbox, output);
    sandbox_stop(sandbox);
    arrfree(binary.arguments);
    free(words);
    return status;
}

static bool crashes(VariantId kind, const char *script)
{
    Buffer output = {0};
    SandboxStatus status = run(kind, script, &output);
    cr_assert(status.state == SANDBOX_EXITED || status.state == SANDBOX_SIGNALLED, "%s", script);
    EndingKind ending = status.state == SANDBOX_EXITED ? ENDING_EXIT : ENDING_SIGNAL;
    crash_record_free(&crash);
    bool crashed =
        report_read(reader, &(Ending){ending, status.code, output.data, output.size}, &crash);
    buffer_free(&output);
    return crashed;
}

static uint64_t bucket(const char *script)
{
    cr_assert(crashes(VARIANT_SANITIZED, script), "%s", script);
    return crash.bucket;
}

/* A row is one bug, and its scripts are variants. */
static const struct {
    const char *kind;
    CrashClass class;
    const char *first_frame;
    const char *scripts[4];
} bugs[] = {
    {"heap-buffer-overflow", CRASH_MEMORY_READ, "peek", {"get 16", "get -1", "call 0 get 20"}},
    {"heap-buffer-overflow",
     CRASH_MEMORY_WRITE,
     "set",
     {"set 16", "call 0 call 0 set 17", "set 0x100000000000"}},
    {"heap-buffer-overflow", CRASH_MEMORY_READ, "copy", {"copy 17", "copy -1"}},
    {"heap-buffer-overflow", CRASH_MEMORY_READ, "fill_string", {"slice 17", "slice -1"}},
    {"heap-buffer-overflow", CRASH_MEMORY_READ, "fill_string", {"first 17"}},
    {"heap-buffer-overflow", CRASH_MEMORY_READ, "fill_string", {"chop 17", "chop -1"}},
    {"heap-use-after-free", CRASH_MEMORY_READ, "peek", {"clear 0 get 0", "call 0 clear 0 get 9"}},
    {"heap-use-after-free", CRASH_MEMORY_READ, "peek", {"shrink 0 get 0"}},
    {"heap-use-after-free", CRASH_MEMORY_READ, "hold", {"hold 0 clear 0", "hold 1 shrink 0"}},
    {"double-free", CRASH_MEMORY_WRITE, "toy_free", {"clear 0 shrink 0"}},
    {"SEGV", CRASH_NULL_DEREFERENCE, "null", {"null 0", "null 5000", "call 0 null 8"}},
    {"SEGV", CRASH_NULL_DEREFERENCE, "toy_loop", {"load 0", "call 0 load 8"}},
    {"SEGV", CRASH_NULL_DEREFERENCE, "toy_loop", {"store 0"}},
    {"ABRT", CRASH_ASSERTION, "check", {"check 1"}},
    {"ABRT", CRASH_ASSERTION, "check", {"check 2", "call 0 check 3"}},
    {"ABRT", CRASH_ASSERTION, "give_up", {"give_up 1", "give_up 234"}},
    {"fatal-error", CRASH_ASSERTION, NULL, {"give_up 0"}},
    {"signed-integer-overflow", CRASH_UNDEFINED_BEHAVIOUR, "add", {"add 1", "add 77"}},
    {"ABRT", CRASH_DELIBERATE_ABORT, "crash", {"crash 1"}},
    {"SEGV", CRASH_DELIBERATE_ABORT, "crash", {"crash 0"}},
    {"SEGV", CRASH_OUT_OF_MEMORY, "allocate", {"allocate 50", "allocate 60"}},
    {"stack-overflow", CRASH_STACK_EXHAUSTION, "ping", {"ping 1", "ping 333", "call 0 ping 9000"}},
    {"stack-overflow", CRASH_STACK_EXHAUSTION, "descend", {"descend 0"}},
    {"stack-overflow", CRASH_STACK_EXHAUSTION, "again", {"again 0", "repeat 0"}},
};

Test(report_live, gives_each_bug_its_kind_class_and_own_bucket)
{
    uint64_t buckets[COUNT_OF(bugs)];
    for (size_t i = 0; i < COUNT_OF(bugs); i++) {
        const char *script = bugs[i].scripts[0];
        buckets[i] = bucket(script);
        cr_expect_str_eq(crash.kind, bugs[i].kind, "%s: %s", script, crash.kind);
        cr_expect_eq(crash.class, bugs[i].class, "%s: %s", script, crash.report.data);
        if (bugs[i].first_frame)
            cr_expect(crash.frames && strcmp(crash.frames[0], bugs[i].first_frame) == 0, "%s: %s",
                      script, crash.report.data);
        for (size_t other = 0; other < i; other++)
            cr_expect_neq(buckets[other], buckets[i], "%s and %s", bugs[other].scripts[0], script);
    }
}

Test(report_live, gives_the_variants_of_a_bug_one_bucket)
{
    for (size_t i = 0; i < COUNT_OF(bugs); i++) {
        uint64_t first = bugs[i].scripts[1] ? bucket(bugs[i].scripts[0]) : 0;
        for (const char *const *script = bugs[i].scripts + 1; *script; script++)
            cr_expect_eq(bucket(*script), first, "%s: %s", *script, crash.report.data);
    }
}

Test(report_live, keeps_buckets_across_a_rebuild_with_other_flags)
{
    for (size_t i = 0; i < COUNT_OF(bugs); i++) {
        const char *script = bugs[i].scripts[0];
        uint64_t first = bucket(script);
        cr_assert(crashes(VARIANT_STOCK, script), "%s", script);
        cr_expect_eq(crash.bucket, first, "%s: %s", script, crash.report.data);
    }
}

Test(report_live, lists_inlined_frames_with_source_lines)
{
    bucket("clear 0 get 0");
    const char *expected[] = {"peek", "get", "toy_loop", "main"};
    cr_assert_geq(arrlenu(crash.stack), COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        cr_assert_str_eq(crash.stack[i], expected[i]);
    cr_assert_eq(arrlen(crash.frames), 3);
    const char *freed = strstr(crash.report.data, "freed by");
    cr_assert(freed && strstr(freed, " clear ") && strstr(freed, "toy_interpreter.c:"));
}

Test(report_live, gives_the_stacks_that_freed_and_allocated_the_memory)
{
    bucket("clear 0 get 0");
    cr_expect(strlist_contain(crash.free_stack, "clear") && !strlist_contain(crash.stack, "clear"));
    cr_expect(strlist_contain(crash.allocation_stack, "main") &&
              !strlist_contain(crash.allocation_stack, "clear"));
    bucket("get 16");
    cr_expect(crash.allocation_stack && !crash.free_stack, "%s", crash.report.data);
}

Test(report_live, keeps_the_message_without_escapes_or_paths)
{
    bucket("give_up 7");
    cr_assert(strstr(crash.report.data, "toy is broken: object 7 in heap.c\n"), "%s",
              crash.report.data);
    cr_assert_null(strstr(crash.report.data, " /"), "%s", crash.report.data);
}

Test(report_live, takes_no_exit_status_for_a_crash)
{
    cr_assert_not(crashes(VARIANT_SANITIZED, "get 0"));
    cr_assert_not(crashes(VARIANT_SANITIZED, "quit 1"));
    cr_assert_not(crashes(VARIANT_SANITIZED, "quit 99"));
    cr_assert_not(crashes(VARIANT_SANITIZED, "quit 139"));
}

static void use_engine(char *file)
{
    report_reader_free(reader);
    arrfree(build.crash_rules.ignored_frames);
    build.protocol = PROTOCOL_REPRL;
    build.variants[VARIANT_SANITIZED].file = file;
    reader = report_reader_new(&build);
}

static const struct {
    const char *script;
    CrashClass class;
    const char *first_frame;
} engine_bugs[] = {
    {"index 1", CRASH_NULL_DEREFERENCE, "toy::Array::get"},
    {"find 1", CRASH_NULL_DEREFERENCE, "toy::Map::get"},
    {"fill 9", CRASH_NULL_DEREFERENCE, "toy::Array::fill"},
    {"push 1", CRASH_ASSERTION, "toy::Array::push"},
    {"put 1", CRASH_ASSERTION, "toy::Map::put"},
    {"pop 1", CRASH_ASSERTION, "toy::Array::pop"},
    {"drop 1", CRASH_ASSERTION, "toy::Map::drop"},
    {"sort 1", CRASH_ASSERTION, "toy::Array::sort"},
    {"keys 1", CRASH_ASSERTION, "toy::Map::keys"},
    {"missing 1", CRASH_ASSERTION, "dispatch"},
    {"absent 1", CRASH_ASSERTION, "dispatch"},
    {"descend 1", CRASH_STACK_EXHAUSTION, "descend"},
};

static void check_engine(char *file, bool has_names)
{
    uint64_t buckets[COUNT_OF(engine_bugs)];
    use_engine(file);
    for (size_t i = 0; i < COUNT_OF(engine_bugs); i++) {
        const char *script = engine_bugs[i].script;
        buckets[i] = bucket(script);
        cr_expect_eq(crash.class, engine_bugs[i].class, "%s, %s", file, crash.report.data);
        cr_assert(crash.frames, "%s, %s", file, crash.report.data);
        cr_expect(has_names ? strcmp(crash.frames[0], engine_bugs[i].first_frame) == 0
                            : strstr(crash.frames[0], "engine_stripped+0x") != NULL,
                  "%s, %s: %s", file, crash.frames[0], crash.report.data);
        for (size_t other = 0; other < i; other++)
            cr_expect_neq(buckets[other], buckets[i], "%s, %s and %s", file,
                          engine_bugs[other].script, script);
    }
    cr_expect_eq(bucket("index 77"), buckets[0], "%s", file);
    cr_expect_eq(bucket("spawn 0"), buckets[0], "%s", file);
}

Test(report_live, looks_past_wrappers_around_abort_and_tells_classes_apart)
{
    check_engine("engine_debug", true);
}

Test(report_live, uses_line_tables_or_symbols_or_else_offsets)
{
    check_engine("engine_lines", true);
    check_engine("engine_symbols", true);
    check_engine("engine_stripped", false);
}

Test(report_live, has_stacks_with_coverage_alone)
{
    check_engine("engine_coverage", true);
    cr_assert(strstr(crash.report.data, "UndefinedBehaviorSanitizer"), "%s", crash.report.data);
}

Test(report_live, has_stacks_without_a_sanitizer)
{
    check_engine("engine_plain", true);
    uint64_t unhandled = bucket("index 1");
    cr_assert_eq(bucket("index 1 handled"), unhandled, "%s", crash.report.data);
    cr_assert_eq(crash.class, CRASH_NULL_DEREFERENCE);
}

Test(report_live, goes_on_after_undefined_behaviour_that_the_build_recovers_from)
{
    use_engine("engine_undefined");
    cr_assert_not(crashes(VARIANT_SANITIZED, "add 1"), "%s", crash.report.data);
}
