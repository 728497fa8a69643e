/* A dying interpreter's output, taken apart but not yet judged. */
#pragma once

#include "worker/report/symbolize.h"

/* Some lines of a sanitizer's report, and the stack that follows them, if any. */
typedef struct {
    char **lines;
    Frame *stack;
} Passage;

typedef struct {
    char **preamble;   /* the last lines before the report, or of all output if there is none */
    Passage *passages; /* the report, up to its summary */
    char *summary;     /* "heap-use-after-free ...", or NULL */
    bool may_go_on;    /* the report is of undefined behaviour, which need not end a process */
    /* These point into the passages, or are NULL. */
    const char *error; /* what follows "ERROR: AddressSanitizer: " */
    const Frame *crash_stack;
    const Frame *freeing_stack;
} Transcript;

/* Unless it `seeks_report`, all of the output is preamble. */
void transcript_read(Transcript *transcript, Symbolizer *symbolizer, const char *output,
                     size_t size, bool seeks_report);
void transcript_free(Transcript *transcript);

/* What follows the first `marker` in the report's lines, or NULL. */
const char *transcript_find(const Transcript *transcript, const char *marker);
