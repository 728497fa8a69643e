/* Whether the patterns of --focus name anything in a build, so that a slip of the pen is not fuzzed
 * for hours. Files and functions are in its edge table. Methods are known only by reflection, and
 * those of an instance only once a program has made one, so this may fuzz for some seconds. */
#pragma once

#include "worker/target/build.h"

typedef struct {
    size_t edges, methods;
    bool is_open; /* it names a class, of which no instance was made in that time */
    Error reason; /* if it is none of these: why not, with the nearest names */
} FocusMatch;

/* Fills in a match for each pattern of a growable array. Fails only if the build cannot be run. */
bool focus_check(const Build *build, char **patterns, FocusMatch *matches, Error *error);
