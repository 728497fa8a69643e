/* Reads, judges and buckets a crash, and writes its report anew with source lines. */
#include "worker/report/report.h"

#include "common/containers.h"
#include "common/strlist.h"
#include "worker/report/bucket.h"
#include "worker/report/text.h"

enum { CRASH_FRAMES_SHOWN = 32, OTHER_FRAMES_SHOWN = 12, LAST_LINES_SHOWN = 8 };

struct ReportReader {
    const Build *build;
    Symbolizer *symbolizer;
};

bool run_ending(const Run *run, Ending *ending)
{
    *ending = (Ending){ENDING_EXIT, run->code, buffer_string(&run->error), run->error.size};
    if (run->outcome == OUTCOME_SIGNALLED)
        ending->kind = ENDING_SIGNAL;
    else if (run->outcome == OUTCOME_TIMED_OUT)
        ending->kind = ENDING_TIMEOUT;
    else if (run->outcome == OUTCOME_OUT_OF_MEMORY)
        ending->kind = ENDING_OUT_OF_MEMORY;
    return ending->kind != ENDING_EXIT || run->outcome == OUTCOME_EXITED;
}

ReportReader *report_reader_new(const Build *build)
{
    ReportReader *reader = allocate(sizeof *reader);
    *reader = (ReportReader){build, symbolizer_new(build)};
    return reader;
}

void report_reader_free(ReportReader *reader)
{
    if (reader)
        symbolizer_free(reader->symbolizer);
    free(reader);
}

/* The outermost frames are libc's and the driver's, which mean nothing to a maintainer. */
static ptrdiff_t shown_length(const Frame *stack)
{
    ptrdiff_t length = arrlen(stack);
    while (length > 0 && stack[length - 1].foreign)
        length--;
    return length > 0 ? length : arrlen(stack);
}

/* The runtime's frames, and those by which a sanitizer calls it. */
static bool is_plumbing(const Frame *frame)
{
    return strstr(frame->file, "worker/driver/") || text_starts(frame->function, "__sanitizer::") ||
           text_starts(frame->function, "__asan::");
}

static void write_stack(Buffer *text, const Frame *stack, ptrdiff_t shown)
{
    if (!stack)
        return;
    ptrdiff_t length = shown_length(stack), first = 0;
    while (first + 1 < length && is_plumbing(&stack[first]))
        first++;
    shown += first;
    for (ptrdiff_t i = first; i < MIN(length, shown); i++) {
        buffer_printf(text, "    #%td %s", i - first, stack[i].function);
        /* A module without a dot is the binary, whose name is only ours. */
        if (stack[i].line > 0 || strchr(stack[i].file, '.'))
            buffer_printf(text, " %s", stack[i].file);
        if (stack[i].line > 0)
            buffer_printf(text, ":%d", stack[i].line);
        buffer_add_byte(text, '\n');
    }
    if (length > shown)
        buffer_printf(text, "    ... %td more\n", length - shown);
}

static void write_sections(Buffer *text, const ParsedReport *report)
{
    array_each (section, report->sections) {
        bool is_first = section == report->sections;
        if (!is_first)
            buffer_add_byte(text, '\n');
        array_each (line, section->lines)
            buffer_printf(text, "%s\n", *line);
        write_stack(text, section->stack, is_first ? CRASH_FRAMES_SHOWN : OTHER_FRAMES_SHOWN);
    }
}

static void write_ending(Buffer *text, const Ending *ending)
{
    switch (ending->kind) {
    case ENDING_EXIT:
        buffer_printf(text, "The interpreter exited with status %d.\n", ending->code);
        break;
    case ENDING_SIGNAL:
        buffer_printf(text, "The interpreter was ended by signal %d, without a stack trace.\n",
                      ending->code);
        break;
    case ENDING_TIMEOUT:
        buffer_add_string(text, "The interpreter was stopped at its time limit.\n");
        break;
    case ENDING_OUT_OF_MEMORY:
        buffer_add_string(text, "The interpreter was stopped at its memory limit.\n");
        break;
    }
}

static void write_report(Buffer *text, const Classification *classification,
                         const ParsedReport *report, const Ending *ending)
{
    ptrdiff_t count = arrlen(report->preamble);
    if (classification->message)
        buffer_printf(text, "%s\n", text_without_program(classification->message));
    else if (!report->sections)
        for (ptrdiff_t i = MAX(count - LAST_LINES_SHOWN, 0); i < count; i++)
            buffer_printf(text, "%s\n", report->preamble[i]);

    if (report->sections)
        write_sections(text, report);
    else
        write_ending(text, ending);

    if (text->size > REPORT_SIZE_MAX) {
        const char *last_newline = memrchr(text->data, '\n', REPORT_SIZE_MAX);
        buffer_truncate(text, (size_t)(last_newline + 1 - text->data));
    }
}

Frame *report_read_stack(ReportReader *reader, Text text)
{
    Frame *stack = NULL;
    AUTO_STRINGS char **lines = text_lines(text.bytes, text.size);
    array_each (line, lines)
        if (symbolizer_accepts(*line) && arrlen(stack) < STACK_FRAMES_MAX)
            symbolizer_add_frames(reader->symbolizer, *line, &stack);
    return stack;
}

void report_add_stack(Buffer *report, const char *heading, const Frame *stack)
{
    ptrdiff_t first = 0;
    while (first < arrlen(stack) && stack[first].foreign)
        first++;
    AUTO_ARRAY Frame *own = NULL;
    for (ptrdiff_t i = first; i < arrlen(stack); i++)
        arrput(own, stack[i]);
    buffer_printf(report, "%s%s\n", report->size > 0 ? "\n" : "", heading);
    write_stack(report, own, OTHER_FRAMES_SHOWN);
}

static char **function_names(const Frame *stack)
{
    char **names = NULL;
    for (ptrdiff_t i = 0; i < MIN(arrlen(stack), STACK_FRAMES_MAX); i++)
        arrput(names, string_copy(stack[i].function));
    return names;
}

bool report_read(ReportReader *reader, const Ending *ending, CrashRecord *crash)
{
    ParsedReport report;
    Classification classification;
    parsed_report_read(&report, reader->symbolizer, ending->output, ending->output_size, true);
    if (!ending_confirms_report(ending, &report, reader->build)) {
        parsed_report_free(&report);
        parsed_report_read(&report, reader->symbolizer, ending->output, ending->output_size, false);
    }
    bool crashed = classify(&classification, &report, ending, reader->build);
    if (crashed) {
        *crash = (CrashRecord){
            .bucket = bucket_of(&classification, &report, reader->build),
            .kind = string_copy(classification.kind),
            .class = classification.class,
            .frames = bucket_frames(&classification, &report, reader->build),
            .stack = function_names(report.crash_stack),
            .free_stack = function_names(report.free_stack),
            .allocation_stack = function_names(report.allocation_stack),
            .abort_site = bucket_abort_site(&classification, &report, reader->build),
        };
        if (crash->class == CRASH_LEAK)
            crash->allocation_stack = function_names(report.crash_stack);
        write_report(&crash->report, &classification, &report, ending);
    }
    parsed_report_free(&report);
    return crashed;
}

uint64_t report_read_memory_site(ReportReader *reader, Text text)
{
    ParsedReport report;
    parsed_report_read(&report, reader->symbolizer, text.bytes, text.size, true);
    uint64_t site = bucket_memory_site(&report, reader->build);
    parsed_report_free(&report);
    return site;
}

bool report_read_text(ReportReader *reader, Text report, CrashRecord *crash)
{
    *crash = (CrashRecord){0};
    return report_read(
        reader, &(Ending){ENDING_EXIT, SANITIZER_EXIT_STATUS, report.bytes, report.size}, crash);
}
