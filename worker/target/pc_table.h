/* The table from a binary's edges to its source. */
#pragma once

#include <stdint.h>

#include "common/buffer.h"
#include "common/error.h"

/* Appends a line "FILE\tLINE\tFUNCTION" for each coverage counter in turn. Where code was inlined,
 * all three are those of the innermost function. */
bool pc_table_describe(const char *binary, Buffer *table, uint32_t *count, Error *error);
/* How many edges -fsanitize-coverage=trace-pc-guard gave it; 0 if none, or if it is no ELF file. */
uint32_t pc_table_count_guards(const char *binary);
