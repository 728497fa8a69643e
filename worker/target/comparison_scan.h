/* Finds the comparisons and switches in one function's machine code. Only x86-64 has any. */
#pragma once

#include <capstone/capstone.h>

#include "worker/target/blocks.h"
#include "worker/target/comparisons.h"

typedef struct {
    uint64_t address;
    int64_t value;
} Constant;

/* Growable arrays, in order of address. */
typedef struct {
    Constant *constants[2]; /* by ComparedKind */
    CompareSite *sites;
} ScannedFunction;

/* The decoder must give details. */
ScannedFunction comparisons_scan(csh decoder, const ElfModule *file, Function function);
void scanned_function_free(ScannedFunction *scanned);
