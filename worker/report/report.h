/* From what a dying interpreter printed to a crash with a kind, a class, a stack and a bucket. */
#pragma once

#include <stddef.h>

#include "common/error.h"
#include "proto/records.h"
#include "worker/exec/executor.h"
#include "worker/report/frame.h"

typedef enum {
    ENDING_EXIT,   /* `code` is the exit status */
    ENDING_SIGNAL, /* `code` is the signal */
    ENDING_TIMEOUT,
    ENDING_OUT_OF_MEMORY,
} EndingKind;

/* How a process ended. The output is untrusted, and may be cut off or garbled. */
typedef struct {
    EndingKind kind;
    int code;
    const char *output; /* the end of its standard error; 64 KB hold any report */
    size_t output_size;
} Ending;

/* Returns false if the interpreter did not end. The ending points into the run. */
bool run_ending(const Run *run, Ending *ending);

/* Holds the debug information of a build's binaries, each read when it is first needed. Not
 * thread-safe. The build must outlive it. */
typedef struct ReportReader ReportReader;

ReportReader *report_reader_new(const Build *build);
void report_reader_free(ReportReader *reader);

/* Returns false if the process merely exited, with whatever status, or was told to terminate.
 * Otherwise fills in the crash's bucket, kind, class, frames, stacks and report, and leaves the
 * rest of it empty. */
bool report_read(ReportReader *reader, const Ending *ending, CrashRecord *crash);
/* The same for a report that the process went on from. */
bool report_read_text(ReportReader *reader, Text report, CrashRecord *crash);
/* As bucket_memory_site(). */
uint64_t report_read_memory_site(ReportReader *reader, Text text);

/* The frames that the text has, as a growable array. */
Frame *report_read_stack(ReportReader *reader, Text text);
/* Adds a section to a report, less the stack's innermost frames that are not the interpreter's. */
void report_add_stack(Buffer *report, const char *heading, const Frame *stack);
