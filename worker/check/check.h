/* Tries each part of a build and its language in the sandbox, to tell whoever wrote them which one
 * is wrong. docs/reference/targets.md lists the parts. */
#pragma once

#include "common/error.h"
#include "worker/target/build.h"

typedef enum {
    VERDICT_OK,
    VERDICT_NOTE, /* something is missing that fuzzing can do without */
    VERDICT_FAILED,
} Verdict;

/* The text may have more lines, and holds what an interpreter said. */
typedef void VerdictSink(const char *part, Verdict verdict, const char *text);

/* Errors name the files in `language_folder` and the target's dialect, of which the build has
 * copies. Fails if any part does; the parts that rest on that one get no verdict. */
bool check_build(const Build *build, const char *language_folder, VerdictSink *sink, Error *error);
/* Tries only that the language can be read, and that the fast variant runs a script. */
bool check_fast_variant(const Build *build, const char *language_folder, Error *error);
