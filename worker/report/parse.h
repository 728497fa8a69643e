/* Parsing a sanitizer's report, and whatever else a dying interpreter printed. */
#pragma once

#include "worker/report/symbolize.h"

/* Some lines of a sanitizer's report, and the stack that follows them, if any. */
typedef struct {
    char **lines;
    Frame *stack;
} ReportSection;

typedef struct {
    char **preamble; /* the last lines before the report, or of all output if there is none */
    ReportSection *sections; /* the report, up to its summary */
    char *summary;           /* "heap-use-after-free ...", or NULL */
    bool may_go_on; /* the report is of undefined behaviour, which need not end a process */
    /* These point into the sections, or are NULL. */
    const char *error; /* what follows "ERROR: AddressSanitizer: " */
    const Frame *crash_stack;
    const Frame *free_stack;
    const Frame *allocation_stack;
} ParsedReport;

/* Unless it `seeks_report`, all of the output is preamble. */
void parsed_report_read(ParsedReport *report, Symbolizer *symbolizer, const char *output,
                        size_t size, bool seeks_report);
void parsed_report_free(ParsedReport *report);

/* What follows the first `marker` in the report's lines, or NULL. */
const char *parsed_report_find(const ParsedReport *report, const char *marker);
