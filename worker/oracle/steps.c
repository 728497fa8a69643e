#include "worker/oracle/steps.h"

#include "common/containers.h"
#include "common/text.h"

#define PLACE_OF_FAILS "{fails}"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:"

static const char HEADERS[] = "#define _GNU_SOURCE\n"
                              "#include <execinfo.h>\n"
                              "#include <sanitizer/common_interface_defs.h>\n"
                              "#include <stdlib.h>\n"
                              "#include <string.h>\n";

static const char *const SHIM[] = {
    PLACE_OF_FAILS,
    "void *__interceptor_malloc(size_t), *__interceptor_calloc(size_t, size_t);",
    "void *__interceptor_realloc(void *, size_t);",
    "void *malloc(size_t n) { return fails(n) ? NULL : __interceptor_malloc(n); }",
    "void *calloc(size_t n, size_t m) { return fails(n * m) ? NULL : __interceptor_calloc(n, m); }",
    "void *realloc(void *p, size_t n) { return fails(n) ? NULL : __interceptor_realloc(p, n); }",
};

void steps_write(CrashRecord *crash, const Build *build, const char *note, const char *words)
{
    crash->steps.note = string_copy(note);
    crash->steps.command = string_format("%s %s crash.%s", words, build->command, build->extension);
}

void steps_write_for_sanitizer(CrashRecord *crash, const Build *build, const char *flags,
                               const char *words)
{
    AUTO_FREE char *note =
        string_format("It takes a build with %s in the place of ASan. Run:", flags);
    arrput(crash->needs, string_copy(flags));
    steps_write(crash, build, note, words);
}

/* The interpreter may make the same allocation as it starts, so the command tries each in turn. */
static void write_fails(Buffer *file, Refusal refusal)
{
    buffer_printf(file,
                  "%s\n__attribute__((no_sanitize_address)) /* it runs before ASan has started */\n"
                  "static int fails(size_t size) {\n"
                  "    static int seen;\n"
                  "    if (size != %zu || !getenv(\"FAIL_AT\")) return 0;\n"
                  "    void *stack[24];\n"
                  "    char names[24][256] = {\"\"};\n"
                  "    for (int i = backtrace(stack, 24); i-- > 0;)\n"
                  "        __sanitizer_symbolize_pc(stack[i], \"%%f\", names[i], 256);\n",
                  HEADERS, refusal.size);
    for (const char *at = refusal.site; *(at += strcspn(at, NAME_LETTERS));) {
        int length = (int)strspn(at, NAME_LETTERS);
        buffer_printf(file, "    if (!memmem(names, sizeof names, \"%.*s\", %d)) return 0;\n",
                      length, at, length);
        at += strcspn(at, " ");
    }
    buffer_printf(file, "    return (unsigned)(++seen - atoi(getenv(\"FAIL_AT\"))) < %u;\n}\n\n",
                  refusal.times);
}

/* Returns whether the file is in C. */
static bool write_file(Buffer *file, const char *const *lines, size_t count, Refusal refusal)
{
    bool is_c = false;
    for (size_t i = 0; i < count; i++) {
        const char *line = lines[i] + (lines[i][0] == '|');
        bool is_place = strcmp(line, PLACE_OF_FAILS) == 0;
        if (is_place)
            write_fails(file, refusal);
        else
            buffer_printf(file, "%s\n", line);
        is_c |= is_place;
    }
    return is_c;
}

void steps_write_for_refusal(CrashRecord *crash, const Build *build, const char *note,
                             Refusal refusal)
{
    ReproSteps *steps = &crash->steps;
    /* Further out may be the frames of the loop, which a plain run does not have. */
    AUTO_FREE char *innermost = string_copy_part(refusal.site, strcspn(refusal.site, " "));
    refusal.site = build->protocol == PROTOCOL_LOOP ? innermost : refusal.site;
    const char *const *hook = (const char *const *)build->allocation_hook;
    bool is_c = write_file(&steps->file, hook ? hook : SHIM, hook ? arrlenu(hook) : COUNT_OF(SHIM),
                           refusal);
    AUTO_FREE char *options =
        string_format("ASAN_OPTIONS=handle_abort=1:detect_leaks=%d", crash->class == CRASH_LEAK);
    steps->file_name = string_format("fail.%s", is_c ? "c" : build->extension);
    steps->note =
        is_c && build->instructions.build
            ? string_format("%s The build's %s sees to that, if llvm-symbolizer is installed. Run:",
                            note, steps->file_name)
            : string_format("%s Save this as %s%s, and run:", note, steps->file_name,
                            is_c ? ", link it into a build with ASan and llvm-symbolizer" : "");
    steps->command =
        is_c ? string_format("export %s\nfor n in $(seq 50); do FAIL_AT=$n %s crash.%s 2>&1 | "
                             "grep -B2 -A40 'ERROR: .*Sanitizer' && break; done",
                             options, build->command, build->extension)
             : string_format("%s %s %s", options, build->command, steps->file_name);
}
