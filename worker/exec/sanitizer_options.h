/* The settings that every sanitized process runs with, so that worker/report can read what it
 * prints. More options may follow a colon. */
#pragma once

/* A build with coverage and no ASan has UBSan's runtime, which reads only its own variable. Whether
 * undefined behaviour ends the process is left to the build's -fno-sanitize-recover. */
#define SANITIZER_OPTIONS                                                                          \
    "symbolize=0:handle_abort=1:handle_sigill=1:handle_sigtrap=1:allow_user_segv_handler=0"        \
    ":exitcode=99"
#define ASAN_VARIABLE                                                                              \
    "ASAN_OPTIONS=" SANITIZER_OPTIONS ":detect_leaks=0:allocator_may_return_null=1"                \
    ":detect_stack_use_after_return=0:print_legend=0"
#define UBSAN_VARIABLE "UBSAN_OPTIONS=" SANITIZER_OPTIONS ":print_stacktrace=1:report_error_type=1"
#define MSAN_VARIABLE "MSAN_OPTIONS=" SANITIZER_OPTIONS ":allocator_may_return_null=1"
