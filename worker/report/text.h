/* Making an interpreter's output fit to keep and to compare. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool text_starts(const char *text, const char *prefix);
/* What follows the first `marker` in the text, or NULL. */
const char *text_following(const char *text, const char *marker);
/* Whether any of a growable array of fnmatch patterns matches. */
bool text_matches(const char *text, char *const *patterns);

/* The lines, for strings_free(): printable ASCII of bounded length, without terminal escapes. */
char **text_lines(const char *bytes, size_t size);
/* A copy in which each absolute path is cut down to its file name. */
char *text_without_paths(const char *line);
/* libc's "PROGRAM: FILE:LINE: FUNCTION: Assertion" begins with the name of the binary. */
const char *text_without_program(const char *message);
/* A copy without what varies between two hits of one bug: numbers, and quoted values. */
char *text_masked(const char *line);
