#include "worker/triage/write_up.h"

#include <fnmatch.h>

#include "common/containers.h"
#include "common/shell_word.h"
#include "common/strlist.h"
#include "common/text.h"
#include "proto/crash.h"
#include "worker/triage/needs.h"

/* fnmatch() may take the square of a line's length. */
enum { LINE_SIZE_MAX = 1024 };

static void add_lines(Buffer *commands, char **lines)
{
    array_each (line, lines)
        buffer_printf(commands, "%s\n", *line + (**line == '|'));
}

static void add_variable(Buffer *commands, const char *name, char **words)
{
    AUTO_FREE char *value = strlist_join(words, " ");
    if (!words)
        return;
    buffer_printf(commands, "%s=", name);
    add_shell_word(commands, value);
    buffer_add_byte(commands, '\n');
}

/* A need that begins with a dash is a flag of the compiler, or with two an option of configure. */
static void add_settings(Buffer *commands, const Build *build, const CrashRecord *crash)
{
    AUTO_STRINGS char **flags = NULL;
    AUTO_STRINGS char **options = NULL;
    bool asserts = false;
    /* What finds an uninitialized read is MSan or valgrind, and neither goes with ASan. */
    bool has_asan = crash->class != CRASH_UNINITIALIZED_READ;
    array_each (need, crash->needs) {
        asserts |= need_is_about_assertions(*need);
        has_asan &= !strstr(*need, "-fsanitize=");
    }
    array_each (flag, build->instructions.flags)
        if (!asserts || strcmp(*flag, "-DNDEBUG") != 0)
            strlist_add(&flags, "%s", *flag);
    strlist_extend(&flags, build->variants[VARIANT_STOCK].own_flags);
    strlist_add(&flags, "-g%s%s", asserts ? " -UNDEBUG" : "",
                has_asan ? " -fsanitize=address" : "");
    array_each (need, crash->needs)
        if (**need == '-')
            strlist_add((*need)[1] == '-' ? &options : &flags, "%s", *need);
    add_variable(commands, "FLAGS", flags);
    add_variable(commands, "OPTIONS", options);
    if (has_asan)
        buffer_add_string(commands, "export ASAN_OPTIONS=detect_leaks=0\n");
}

static void write_build_commands(const Build *build, CrashRecord *crash)
{
    Buffer *commands = &crash->build_commands;
    const ReproSteps *steps = &crash->steps;
    buffer_free(commands);
    if (!build->instructions.build)
        return;
    add_lines(commands, build->instructions.source);
    add_settings(commands, build, crash);
    array_each (need, crash->needs) {
        const NeedRule *rule = crash_rules_find_need(&build->crash_rules, *need);
        add_lines(commands, rule ? rule->setup : NULL);
    }
    if (steps->file_name && fnmatch("*.c", steps->file_name, 0) == 0)
        buffer_printf(commands,
                      "cat >%s <<'END'\n%sEND\nclang -c %s -o fail.o && "
                      "LINK=\"$LINK $PWD/fail.o%s%s\"\n",
                      steps->file_name, buffer_string(&steps->file), steps->file_name,
                      build->allocation_link ? " " : "",
                      build->allocation_link ? build->allocation_link : "");
    add_lines(commands, build->instructions.build);
}

static bool script_has(Text script, const char *pattern)
{
    AUTO_FREE char *anywhere = string_format("*%s*", pattern);
    while (script.size > 0) {
        Text line = text_split(&script, '\n');
        AUTO_FREE char *start = string_copy_part(line.bytes, MIN(line.size, LINE_SIZE_MAX));
        if (fnmatch(anywhere, start, FNM_NOESCAPE) == 0)
            return true;
    }
    return false;
}

static bool crash_has(const CrashRecord *crash, RefusalSubject subject, const char *pattern)
{
    if (subject == REFUSAL_BY_SCRIPT)
        return script_has(text_of_buffer(&crash->reproducer.script), pattern);
    if (subject == REFUSAL_BY_CLASS)
        return fnmatch(pattern, crash_class_name(crash->class), 0) == 0;
    array_each (function, crash->stack)
        if (fnmatch(pattern, *function, 0) == 0)
            return true;
    return false;
}

static bool meets(const CrashRecord *crash, const RefusalCondition *condition)
{
    array_each (pattern, condition->patterns)
        if (crash_has(crash, condition->subject, *pattern))
            return !condition->is_negated;
    return condition->is_negated;
}

static char *find_refusal(const Build *build, const CrashRecord *crash)
{
    array_each (rule, build->crash_rules.refusals) {
        bool applies = true;
        array_each (condition, rule->conditions)
            applies = applies && meets(crash, condition);
        if (applies)
            return string_copy(rule->reason);
    }
    return NULL;
}

void crash_write_up(const Build *build, CrashRecord *crash)
{
    write_build_commands(build, crash);
    free(crash->refusal);
    crash->refusal = find_refusal(build, crash);
}
