/* Computing a crash's bucket, which is its identity. It holds no address and no path, so it is the
 * same in every run, on every node and after a rebuild. */
#pragma once

#include "worker/report/classify.h"

enum { FRAMES_SHOWN = 3 };

uint64_t bucket_of(const Classification *classification, const ParsedReport *report,
                   const Build *build);

/* For an abort without a fatal message, a hash of the outermost function that could do nothing but
 * abort. It is 0 if there is none, or if many call it: their checks have then decided. */
uint64_t bucket_abort_site(const Classification *classification, const ParsedReport *report,
                           const Build *build);

/* For a use after free, a hash of the two functions that allocate and free the memory. It is 0 if
 * either is a helper, which does that for all sorts of objects. */
uint64_t bucket_memory_site(const ParsedReport *report, const Build *build);

/* The frames to show with a crash, for strings_free(): the innermost in the interpreter's source
 * that are no wrappers around abort, and then the function at fault if they are all helpers; or for
 * endless recursion, the first of its cycle by name. */
char **bucket_frames(const Classification *classification, const ParsedReport *report,
                     const Build *build);
