/* What the parts of a check share. Each part says what it found, and returns its verdict. */
#pragma once

#include "worker/check/check.h"
#include "worker/exec/runner.h"
#include "worker/program/builder.h"

/* One instruction with no operands that gives a value of a type. */
typedef struct {
    TypeId type;
    Opcode opcode;
    Text text;
} Literal;

typedef struct {
    const Build *build;
    const char *language_folder;
    Language language;
    Model *model;
    Runner runners[REQUIRED_VARIANT_COUNT];
    Literal *literals;     /* one of each type that has been described */
    size_t failed_queries; /* queries about globals and types */
    Program program;
    Builder builder;
    Buffer said;
} Check;

typedef Verdict Part(Check *check);

/* Appends to what the part under way says, and returns the verdict. */
Verdict check_say(Check *check, Verdict verdict, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Appends how the runner's last run ended. */
Verdict check_say_outcome(Check *check, Verdict verdict, const Runner *runner);

/* Starts the check's program with an integer, which is variable 0. */
void check_start_program(Check *check);
/* Runs a statement of source text, after the language's header. */
const Run *check_run_source(Runner *runner, Text source, unsigned flags, uint32_t milliseconds);

Verdict check_variant_starts(Check *check, VariantId variant);

Part check_start, check_coverage, check_hang, check_crash;
Part check_prelude, check_syntax, check_reflection, check_error_line, check_type_error;
