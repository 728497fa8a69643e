#include "worker/report/parse.h"

#include "common/containers.h"
#include "worker/report/text.h"
#include "worker/target/system.h"

enum {
    OUTPUT_SIZE_MAX = 256 * 1024,
    /* Some interpreters print pages about themselves between their message and their abort. */
    PREAMBLE_LINES_MAX = 2000,
    SECTIONS_MAX = 8,
    SECTION_LINES_MAX = 12,
    SECTION_FRAMES_MAX = 1024,
};

/* How the sandbox's tracer or the preloaded runtime starts a stack. The kind of crash follows. */
#define TRACED_HEADER "ERROR: fatal signal: "

/* The same for the preloaded runtime's malloc. */
#define HEAP_HEADER "ERROR: heap check: "

static const char *after_own_header(const char *line)
{
    if (text_starts(line, TRACED_HEADER))
        return line + strlen(TRACED_HEADER);
    return text_starts(line, HEAP_HEADER) ? line + strlen(HEAP_HEADER) : NULL;
}

static bool is_header(const char *line)
{
    const char *tool = text_following(line, "ERROR: ");
    return (tool && strstr(tool, "Sanitizer")) || strstr(line, "WARNING: MemorySanitizer: ");
}

static bool is_error(const char *line)
{
    return is_header(line) || strstr(line, "Sanitizer: CHECK failed") ||
           strstr(line, "Sanitizer: hard rss limit");
}

static bool is_undefined_behaviour(char *const *lines, ptrdiff_t index)
{
    enum { NOTE_LINES_MAX = 6 };
    if (!strstr(lines[index], ": runtime error: "))
        return false;
    /* A script's error may read the same, but has no native stack. */
    for (ptrdiff_t i = index + 1; i < MIN(arrlen(lines), index + NOTE_LINES_MAX); i++)
        if (symbolizer_accepts(lines[i]) || text_starts(lines[i], "SUMMARY: "))
            return true;
    return false;
}

/* The traced stack comes last, and serves unless a sanitizer has reported a fatal error. */
static ptrdiff_t find_traced_stack(char *const *lines)
{
    ptrdiff_t found = -1;
    for (ptrdiff_t i = 0; i < arrlen(lines); i++) {
        if (is_error(lines[i]))
            return -1;
        if (after_own_header(lines[i]))
            found = i;
    }
    return found;
}

/* A report ends the process, so any header before the last is the script's. A failed CHECK may be
 * the sanitizer's trouble with a report that it has begun. Where the first line of a report is
 * lost, whatever is left of it will do. */
static ptrdiff_t find_start(char *const *lines)
{
    ptrdiff_t traced = find_traced_stack(lines);
    if (traced >= 0)
        return traced;
    for (ptrdiff_t i = arrlen(lines) - 1; i >= 0; i--)
        if (is_header(lines[i]) || is_undefined_behaviour(lines, i))
            return i;
    for (ptrdiff_t i = arrlen(lines) - 1; i >= 0; i--)
        if (is_error(lines[i]))
            return i;
    for (ptrdiff_t i = 0; i < arrlen(lines); i++) {
        if (symbolizer_accepts(lines[i]))
            return MAX(i - 1, 0);
        if (text_starts(lines[i], "SUMMARY: ") && strstr(lines[i], "Sanitizer: "))
            return i;
    }
    return arrlen(lines);
}

/* "==123==ERROR" */
static const char *without_process_id(const char *line)
{
    size_t digits = text_starts(line, "==") ? strspn(line + 2, "0123456789") : 0;
    return digits > 0 && text_starts(line + 2 + digits, "==") ? line + digits + 4 : line;
}

static bool is_filler(const char *line)
{
    return line[strspn(line, " =")] == '\0' || strstr(line, "Sanitizer:DEADLYSIGNAL") ||
           strstr(line, "can not provide additional info");
}

static void add_line(ParsedReport *report, Symbolizer *symbolizer, const char *line)
{
    bool is_frame = symbolizer_accepts(line);
    if (!report->sections || (!is_frame && arrlast(report->sections).stack))
        arrput(report->sections, (ReportSection){0});
    ReportSection *section = &arrlast(report->sections);
    if (is_frame && arrlen(section->stack) < SECTION_FRAMES_MAX)
        symbolizer_add_frames(symbolizer, line, &section->stack);
    else if (!is_frame && arrlen(section->lines) < SECTION_LINES_MAX)
        arrput(section->lines, text_without_paths(without_process_id(line)));
}

/* A sanitizer calls the executable as /proc/self/exe does, which is the loader that started it. */
static void name_executable(char *line)
{
    char *suffix = strstr(line, LOADER_SUFFIX "+0x");
    if (suffix)
        memmove(suffix, suffix + strlen(LOADER_SUFFIX), strlen(suffix) - strlen(LOADER_SUFFIX) + 1);
}

static void read_report(ParsedReport *report, Symbolizer *symbolizer, char *const *lines,
                        ptrdiff_t start)
{
    for (ptrdiff_t i = start; i < arrlen(lines); i++) {
        if (text_starts(lines[i], "SUMMARY: ")) {
            const char *summary = text_following(lines[i], "Sanitizer: ");
            report->summary = summary ? string_copy(summary) : NULL;
            return;
        }
        if (text_starts(lines[i], "Shadow bytes"))
            return;
        if (!after_own_header(lines[start]))
            name_executable(lines[i]);
        if (!is_filler(lines[i]) && arrlen(report->sections) <= SECTIONS_MAX)
            add_line(report, symbolizer, lines[i]);
    }
}

static bool section_contains(const ReportSection *section, const char *words)
{
    array_each (line, section->lines)
        if (strstr(*line, words))
            return true;
    return false;
}

static void find_error_and_stacks(ParsedReport *report)
{
    if (!report->sections)
        return;
    const ReportSection *first = &report->sections[0];
    if (first->lines && is_error(first->lines[0])) {
        const char *error = text_following(first->lines[0], "Sanitizer");
        report->error = error ? error + strspn(error, ": ") : NULL;
    } else if (first->lines) {
        report->error = after_own_header(first->lines[0]);
        report->may_go_on = strstr(first->lines[0], ": runtime error: ") != NULL;
    }
    if (!section_contains(first, " by thread ") && !section_contains(first, " is located "))
        report->crash_stack = first->stack;
    array_each (section, report->sections) {
        frames_mark_interceptors(section->stack);
        if (!report->free_stack && section_contains(section, "freed by thread"))
            report->free_stack = section->stack;
        if (!report->allocation_stack &&
            (section_contains(section, "allocated by thread") ||
             section_contains(section, "created by a heap allocation")))
            report->allocation_stack = section->stack;
    }
}

void parsed_report_read(ParsedReport *report, Symbolizer *symbolizer, const char *output,
                        size_t size, bool seeks_report)
{
    *report = (ParsedReport){0};
    if (size > OUTPUT_SIZE_MAX) {
        output += size - OUTPUT_SIZE_MAX;
        size = OUTPUT_SIZE_MAX;
    }
    char **lines = text_lines(output, size);
    ptrdiff_t start = seeks_report ? find_start(lines) : arrlen(lines);
    for (ptrdiff_t i = MAX(start - PREAMBLE_LINES_MAX, 0); i < start; i++)
        if (!is_filler(lines[i]))
            arrput(report->preamble, text_without_paths(without_process_id(lines[i])));
    read_report(report, symbolizer, lines, start);
    find_error_and_stacks(report);
    strings_free(lines);
}

void parsed_report_free(ParsedReport *report)
{
    array_each (section, report->sections) {
        strings_free(section->lines);
        arrfree(section->stack);
    }
    arrfree(report->sections);
    strings_free(report->preamble);
    free(report->summary);
}

const char *parsed_report_find(const ParsedReport *report, const char *marker)
{
    array_each (section, report->sections)
        array_each (line, section->lines)
            if (strstr(*line, marker))
                return text_following(*line, marker);
    return NULL;
}
