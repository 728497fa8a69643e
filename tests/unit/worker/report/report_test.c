/* Stored reports, whole and damaged, and endings that come with no report. */
#include <criterion/criterion.h>
#include <signal.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/rng.h"
#include "worker/report/report.h"

#define REPORTS "tests/fixtures/reports/"

enum { FILE_SIZE_MAX = 1 << 20, SANITIZER_EXIT_STATUS = 99, DAMAGE_ROUNDS = 150 };

typedef struct {
    Buffer text;
    const char *kind;
    const char *class;
    const char *frames;
} StoredReport;

static Build build = {.folder = "/nonexistent", .variants = {{"fast"}}};
static ReportReader *reader;
static CrashRecord crash;
static Buffer listing;
static StoredReport *reports;

static void set_up(void)
{
    Error error;
    cr_assert(file_read(REPORTS "index.tsv", FILE_SIZE_MAX, &listing, &error), "%s", error.message);
    for (char *rest = listing.data; *rest;) {
        StoredReport stored = {0};
        char *path = string_format(REPORTS "%s", strsep(&rest, "\t"));
        cr_assert(file_read(path, FILE_SIZE_MAX, &stored.text, &error), "%s", error.message);
        free(path);
        stored.kind = strsep(&rest, "\t");
        stored.class = strsep(&rest, "\t");
        stored.frames = strsep(&rest, "\n");
        arrput(reports, stored);
    }
    cr_assert(reports);
    arrput(build.crash_rules.ignored_frames, "mrb_vm_*");
    reader = report_reader_new(&build);
}

static void tear_down(void)
{
    crash_record_free(&crash);
    report_reader_free(reader);
}

TestSuite(report, .init = set_up, .fini = tear_down);

static void check_names(char **names)
{
    cr_assert_leq(arrlen(names), STACK_FRAMES_MAX);
    array_each (name, names)
        if (!**name || strlen(*name) > NAME_SIZE_MAX)
            cr_assert_fail("a frame is named '%s'", *name);
}

static void check_bounds(void)
{
    cr_assert(crash.kind[0] && strlen(crash.kind) <= NAME_SIZE_MAX);
    cr_assert(crash.report.size > 0 && crash.report.size <= REPORT_SIZE_MAX);
    check_names(crash.frames);
    check_names(crash.stack);
    check_names(crash.free_stack);
    check_names(crash.allocation_stack);
    for (size_t i = 0; i < crash.report.size; i++)
        if (crash.report.data[i] != '\n' &&
            (crash.report.data[i] < ' ' || crash.report.data[i] > '~'))
            cr_assert_fail("the report holds byte %d", crash.report.data[i]);
}

/* The output is copied so that ASan sees a read past its end. */
static bool read_bytes(EndingKind kind, int code, const char *bytes, size_t size)
{
    char *output = size ? memcpy(allocate(size), bytes, size) : NULL;
    crash_record_free(&crash);
    bool crashed = report_read(reader, &(Ending){kind, code, output, size}, &crash);
    free(output);
    if (crashed)
        check_bounds();
    return crashed;
}

static bool read_text(EndingKind kind, int code, const char *text)
{
    return read_bytes(kind, code, text, strlen(text));
}

static bool read_report(const char *bytes, size_t size)
{
    return read_bytes(ENDING_EXIT, SANITIZER_EXIT_STATUS, bytes, size);
}

Test(report, reads_real_reports_into_distinct_buckets)
{
    uint64_t *buckets = NULL;
    array_each (stored, reports) {
        cr_assert(read_report(stored->text.data, stored->text.size));
        Buffer frames = {0};
        array_each (frame, crash.frames)
            buffer_printf(&frames, "%s%s", frames.size ? " < " : "", *frame);
        cr_expect_str_eq(buffer_string(&frames), stored->frames);
        cr_expect_str_eq(crash.kind, stored->kind, "%s", stored->frames);
        cr_expect_str_eq(crash_class_name(crash.class), stored->class, "%s", stored->frames);
        cr_expect(!strstr(crash.report.data, "/build/") && !strstr(crash.report.data, "Shadow"));
        array_each (bucket, buckets)
            cr_expect_neq(*bucket, crash.bucket, "%s", stored->frames);
        arrput(buckets, crash.bucket);
        buffer_free(&frames);
    }
    arrfree(buckets);
}

Test(report, is_not_misled_by_what_the_script_printed)
{
    array_each (stored, reports) {
        cr_assert(read_report(stored->text.data, stored->text.size));
        uint64_t clean = crash.bucket;
        Buffer noisy = {0};
        buffer_add_string(&noisy, "ERROR: LeakSanitizer: detected memory leaks\n");
        buffer_printf(&noisy, "fatal: 1\n    #0 0x1 in fake a.c:1\n\033]0;title\a%9000s%s", "x",
                      stored->text.data);
        cr_assert(read_report(noisy.data, noisy.size));
        cr_expect_eq(crash.bucket, clean, "%s", stored->frames);
        buffer_free(&noisy);
    }
}

Test(report, needs_an_ending_that_bears_it_out)
{
    static const char line[] = "ERROR: AddressSanitizer: heap-use-after-free on x\nbug: real\n";
    const char *whole = reports[0].text.data;
    cr_expect_not(read_text(ENDING_EXIT, 1, line));
    cr_expect_not(read_text(ENDING_EXIT, 1, whole));

    build.protocol = PROTOCOL_REPRL;
    cr_expect_not(read_text(ENDING_EXIT, 1, line));
    cr_expect(read_text(ENDING_EXIT, 1, whole));
    cr_expect(read_bytes(ENDING_EXIT, 1, whole, (size_t)(strstr(whole, "#2") - whole)));

    arrput(build.crash_rules.fatal_messages, "bug: *");
    cr_assert(read_text(ENDING_EXIT, 1, line));
    cr_expect_str_eq(crash.kind, "fatal-error");
}

Test(report, blames_a_fault_on_lack_of_memory_only_on_good_authority)
{
    static const struct {
        const char *line;
        CrashClass class;
    } cases[] = {
        {"cannot allocate a Proc? try", CRASH_NULL_DEREFERENCE},
        {"==1==WARNING: AddressSanitizer failed to allocate 0x100 bytes", CRASH_OUT_OF_MEMORY},
        {"bug: out of memory", CRASH_OUT_OF_MEMORY},
    };
    arrput(build.crash_rules.fatal_messages, "bug: *");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = string_format(
            "%s\n==1==ERROR: AddressSanitizer: SEGV on unknown address 0x8 (pc)\n", cases[i].line);
        cr_assert(read_report(text, strlen(text)));
        cr_expect_eq(crash.class, cases[i].class, "%s", cases[i].line);
        free(text);
    }
}

Test(report, a_report_cut_at_either_end_is_still_a_crash)
{
    enum { KEPT_MIN = 16 };
    Rng rng = {1};
    array_each (stored, reports) {
        const Buffer *text = &stored->text;
        size_t summary = (size_t)(strstr(text->data, "SUMMARY") - text->data);
        for (int round = 0; round < DAMAGE_ROUNDS; round++) {
            cr_assert(read_report(text->data, KEPT_MIN + 1 + rng_below(&rng, summary)));
            size_t lost = rng_below(&rng, summary);
            cr_assert(read_report(text->data + lost, text->size - lost));
            cr_assert_str_eq(crash.kind, stored->kind, "without %zu bytes: %s", lost, crash.kind);
        }
    }
}

Test(report, a_garbled_report_is_still_a_crash_within_bounds)
{
    Rng rng = {2};
    array_each (stored, reports) {
        size_t size = stored->text.size;
        for (int round = 0; round < DAMAGE_ROUNDS; round++) {
            char *text = string_copy(stored->text.data);
            for (int edits = rng_between(&rng, 1, 60); edits > 0; edits--) {
                size_t to = rng_below(&rng, size);
                size_t from = rng_below(&rng, size);
                text[to] = (char)rng_next(&rng);
                if (rng_chance(&rng, 0.3))
                    memmove(text + to, text + from, rng_below(&rng, size - MAX(to, from)) % 80);
            }
            cr_assert(read_report(text, size));
            free(text);
        }
    }
}

Test(report, an_enormous_report_is_trimmed)
{
    Buffer text = {0};
    buffer_add_string(&text, "==1==ERROR: AddressSanitizer: SEGV on unknown address 0x8 (pc)\n");
    for (int i = 0; i < 300; i++)
        buffer_printf(&text, "    #%d 0x%x in f%0400d d%0400d.c:1\n", i, i, i, i);
    cr_assert(read_report(text.data, text.size));
    cr_assert_eq(arrlen(crash.stack), STACK_FRAMES_MAX);
    buffer_free(&text);
}

Test(report, names_frames_by_offset_where_the_binary_cannot_be_read)
{
    cr_assert(read_text(ENDING_EXIT, SANITIZER_EXIT_STATUS,
                        "==1==ERROR: AddressSanitizer: SEGV on unknown address 0x0 (pc)\n"
                        "    #0 0x0  (<unknown module>)\n"
                        "    #1 0x7f10  (/home/user/libother.so+0x10)\n"
                        "    #2 0x4020  (/build/fast+0x4020) (BuildId: 12)\n"));
    cr_assert_eq(arrlen(crash.frames), 1);
    cr_assert_str_eq(crash.frames[0], "fast+0x4020");
    cr_assert_null(strstr(crash.report.data, "/home"));
}

Test(report, leaves_the_driver_out_of_frames)
{
    cr_assert(read_text(ENDING_EXIT, SANITIZER_EXIT_STATUS,
                        "==1==ERROR: AddressSanitizer: SEGV on unknown address 0x0 (pc)\n"
                        "    #0 0x1 in release ./worker/driver/heap.c:1:1\n"
                        "    #1 0x2 in sweep ./src/gc.c:2:1\n"
                        "    #2 0x3 in run ./driver.c:3:1\n"));
    cr_assert_eq(arrlen(crash.frames), 1);
    cr_assert_str_eq(crash.frames[0], "sweep");
    cr_assert_eq(arrlen(crash.stack), 3);
}

Test(report, leaves_out_the_interceptors_of_any_clang_and_demangles)
{
    cr_assert(read_text(ENDING_EXIT, SANITIZER_EXIT_STATUS,
                        "==1==ERROR: AddressSanitizer: SEGV on unknown address 0x0 (pc)\n"
                        "    #0 0x1 in _ZL13printf_commonPvPKcP13__va_list_tag (/build/fast+0x1)\n"
                        "    #1 0x2 in ___interceptor_vsnprintf (/build/fast+0x2)\n"
                        "    #2 0x3 in _ZN2js5Array4joinEi (/build/fast+0x3)\n"));
    cr_assert_eq(arrlen(crash.frames), 1);
    cr_assert_str_eq(crash.frames[0], "js::Array::join");
}

Test(report, classes_endings_without_a_stack)
{
    static const struct {
        EndingKind ending;
        int code;
        const char *output;
        const char *kind;
        CrashClass class;
    } cases[] = {
        {ENDING_SIGNAL, SIGSEGV, "", "SEGV", CRASH_MEMORY_READ},
        {ENDING_SIGNAL, SIGFPE, "", "FPE", CRASH_UNDEFINED_BEHAVIOUR},
        {ENDING_SIGNAL, SIGTRAP, "# Check failed: a < b.\n", "TRAP", CRASH_ASSERTION},
        {ENDING_SIGNAL, SIGABRT, "FATAL ERROR: heap out of memory\n", "ABRT", CRASH_OUT_OF_MEMORY},
        {ENDING_SIGNAL, SIGKILL, "", "out-of-memory", CRASH_OUT_OF_MEMORY},
        {ENDING_OUT_OF_MEMORY, 0, "", "out-of-memory", CRASH_OUT_OF_MEMORY},
        {ENDING_TIMEOUT, 0, "still here\n", "timeout", CRASH_TIMEOUT},
        {ENDING_TIMEOUT, 0, "==1==ERROR: AddressSanitizer: heap-use-after-free on address",
         "heap-use-after-free", CRASH_MEMORY_READ},
        {ENDING_EXIT, SANITIZER_EXIT_STATUS,
         "==1==ERROR: AddressSanitizer: requested allocation size 0x1 exceeds",
         "allocation-size-too-big", CRASH_OUT_OF_MEMORY},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert(read_text(cases[i].ending, cases[i].code, cases[i].output), "case %zu", i);
        cr_expect_str_eq(crash.kind, cases[i].kind, "case %zu", i);
        cr_expect_eq(crash.class, cases[i].class, "case %zu", i);
    }
    cr_assert_not(read_text(ENDING_SIGNAL, SIGTERM, ""));
    cr_assert_not(read_text(ENDING_EXIT, 1, "panic: a script's own word\n"));
}

static uint64_t bucket_of_message(const char *message)
{
    cr_assert(read_text(ENDING_SIGNAL, SIGABRT, message));
    return crash.bucket;
}

Test(report, tells_bare_aborts_apart_by_their_masked_messages)
{
    uint64_t first = bucket_of_message("Fatal error: bad slot 12 of 'a' at 0x7f00\n");
    cr_assert_eq(bucket_of_message("noise\nFatal error: bad slot -3 of 'bcd' at 0xabc\n"), first);
    cr_assert_neq(bucket_of_message("Fatal error: bad shape 12 of 'a' at 0x7f00\n"), first);
}
