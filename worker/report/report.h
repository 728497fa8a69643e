/* From what a dying interpreter printed to a crash with a kind, a class, a stack and a bucket. */
#pragma once

#include <stddef.h>

#include "common/error.h"
#include "proto/records.h"
#include "worker/target/build.h"

/* What the reports of every sanitized process must be made with. More options may follow a colon.
 * A build with coverage and no ASan has UBSan's runtime, which reads only its own variable. Whether
 * undefined behaviour ends the process is left to the build's -fno-sanitize-recover. */
#define REPORT_COMMON_OPTIONS                                                                      \
    "symbolize=0:handle_abort=1:handle_sigill=1:handle_sigtrap=1:allow_user_segv_handler=0"        \
    ":exitcode=99"
#define REPORT_ASAN_OPTIONS                                                                        \
    "ASAN_OPTIONS=" REPORT_COMMON_OPTIONS ":detect_leaks=0:allocator_may_return_null=1"            \
    ":detect_stack_use_after_return=0:print_legend=0"
#define REPORT_UBSAN_OPTIONS                                                                       \
    "UBSAN_OPTIONS=" REPORT_COMMON_OPTIONS ":print_stacktrace=1:report_error_type=1"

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

/* Holds the debug information of a build's binaries, each read when it is first needed. Not
 * thread-safe. The build must outlive it. */
typedef struct ReportReader ReportReader;

ReportReader *report_reader_new(const Build *build);
void report_reader_free(ReportReader *reader);

/* Returns false if the process merely exited, with whatever status, or was told to terminate.
 * Otherwise fills in the crash's bucket, kind, class, frames, stack and report, and leaves the rest
 * of it empty. */
bool report_read(ReportReader *reader, const Ending *ending, CrashRecord *crash);
