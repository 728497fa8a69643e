/* A bucket of crashes: its id, its title, and which reproducer stands for it. */
#pragma once

#include "proto/records.h"

enum { CRASH_ID_DIGITS = 10 };

/* The bits of a bucket that its id shows. */
#define CRASH_ID_MASK ((UINT64_C(1) << 4 * CRASH_ID_DIGITS) - 1)

typedef struct {
    char text[CRASH_ID_DIGITS + 1];
} CrashId;

/* The same for a bucket in every campaign. */
CrashId crash_id(uint64_t bucket);
bool crash_id_parse(const char *id, uint64_t *digits);
/* "use after free in Array#rotate! after shift", for the caller to free. Where the script's call is
 * not known, it is "heap-use-after-free in mrb_ary_rotate_bang". */
char *crash_title(const CrashRecord *crash);
/* The function at fault, or "". */
const char *crash_place(const CrashRecord *crash);
/* Takes over the cause, and makes it part of the bucket if it has a symptom. */
void crash_set_cause(CrashRecord *crash, Cause cause);
/* For what an examined script does in another run, or on another build. */
void crash_copy_cause(CrashRecord *crash, const Cause *cause);
/* Which of two reproducers of a bucket to show. */
bool crash_is_better(const CrashRecord *crash, const CrashRecord *best);
/* Whether it is of a kind that the interpreter's maintainers do not want. */
bool crash_is_refused(const CrashRecord *crash);
/* What a sound interpreter would do, in a sentence. */
const char *crash_expectation(const CrashRecord *crash);
/* Whether it is shown without being asked for. */
bool crash_is_listed(const CrashRecord *crash);

/* The variant of the build that shows the crash; never "". */
const char *reproducer_variant(const Reproducer *reproducer);
#define CRASH_ORACLE_NAME "crash"
/* Never "". */
const char *run_options_oracle(const RunOptions *options);
const char *run_options_site(const RunOptions *options);
RunOptions run_options_make(const char *variant, const char *oracle, const char *site);
void run_options_free(RunOptions *options);
uint64_t reproducer_hash(const Reproducer *reproducer);
bool reproducer_equals(const Reproducer *one, const Reproducer *other);
/* Makes it fit a record. What is left of such a script was never seen to crash, so it is flaky. */
void crash_cut_long_script(CrashRecord *crash);
