/* What follows from how the sanitized and the stock binary take one script. */
#pragma once

#include "proto/records.h"
#include "worker/target/build.h"

/* Whether it is a time-out or ran out of memory, which are slow to run again. */
bool crash_is_limit(const CrashRecord *crash);
/* Whether they share their bucket, or a function that says something about the bug. */
bool crashes_are_one_bug(const Build *build, const CrashRecord *crash, const CrashRecord *other);
/* The outermost of its `frames` in the native call that crashed, or NULL if it was in none. */
const char *crash_entry_function(const Build *build, const CrashRecord *crash);
/* Another run may show the same bug later, and so in another bucket. A hang or the like, however,
 * confirms only its own kind. */
bool crash_is_confirmed_by(const Build *build, const CrashRecord *crash, const CrashRecord *other);
/* The stock variant sees less, so it may run on and crash in any other function. */
bool crash_is_confirmed_on_stock(const CrashRecord *crash, const CrashRecord *stock);

/* True if the sanitized variant asserts and the stock one has a memory error in the same native
 * call. The crash is then bucketed by the memory error, like the scripts that get past the
 * assertion. */
bool crash_goes_by_stock(const Build *build, const CrashRecord *sanitized,
                         const CrashRecord *stock);
/* Makes the crash tell of both. It may swap parts with `stock`. */
void crash_merge_stock(const Build *build, CrashRecord *crash, CrashRecord *stock);
