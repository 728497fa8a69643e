/* What a crash's stacks add to the experiments. A native call is the innermost run of functions
 * between an allocator and the dispatch of a script's call, which the target has us ignore. */
#pragma once

#include "proto/records.h"
#include "worker/target/build.h"

/* Extends a hash by the functions of the stack's native call. */
uint64_t hash_native_call(uint64_t hash, const Build *build, char **stack);
/* The innermost and the outermost function of that call, or "". */
const char *native_top(const Build *build, char **stack);
const char *native_entry(const Build *build, char **stack);
/* The function that called back the script which made the native call, or NULL. */
const char *native_caller(const Build *build, char **stack);
/* The function that freed the memory while an outer call of it waited for a callback, or NULL. */
const char *reentered_function(const Build *build, const CrashRecord *crash);
