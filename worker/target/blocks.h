/* The basic blocks of a binary that has no counters, for breakpoints. */
#pragma once

#include "worker/target/elf_module.h"

typedef struct {
    uint64_t start, end;
} Function;

/* Both return growable arrays in order of address. The functions are those of .eh_frame, or of the
 * symbols if that leaves out most of the code. */
Function *blocks_find_functions(const ElfModule *file);
/* Each block starts an instruction that is surely code. Only x86-64 has any. */
uint64_t *blocks_find(const ElfModule *file, const Function *functions);
