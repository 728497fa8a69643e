/* From a binary's edges to its source. */
#pragma once

#include <stdint.h>

#include "common/buffer.h"
#include "worker/target/blocks.h"

#define COUNTERS_SECTION "__sancov_cntrs"

/* The address of each coverage counter's edge in turn, as a growable array. */
uint64_t *pc_table_read(const ElfModule *file);
/* Appends a line "FILE\tLINE\tFUNCTION" for each address in turn. Where code was inlined, all three
 * are those of the innermost function. Without debug information the file is `module`, and the
 * function is its symbol or "MODULE+0xSTART", if it is one of `functions`. */
void pc_table_describe(const ElfModule *file, const char *module, const Function *functions,
                       const uint64_t *addresses, Buffer *table);
