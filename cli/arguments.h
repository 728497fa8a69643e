/* A command's flags and operands. Every value is checked against its flag's kind while it is
 * parsed, so reading one cannot fail. Strings point into argv. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

typedef enum { FLAG_SWITCH, FLAG_TEXT, FLAG_NUMBER, FLAG_DURATION, FLAG_ADDRESS } FlagKind;

typedef struct {
    const char *name; /* "--jobs" */
    FlagKind kind;
    const char *value; /* what the help calls it: "N" */
    const char *help;
    const char *fallback; /* the value if none is given, or NULL */
    uint64_t least, most; /* of a number */
} Flag;

typedef struct {
    const Flag *flag;
    const char *text;
    uint64_t number;
} GivenFlag;

typedef struct {
    const char **operands; /* growable arrays, both */
    GivenFlag *flags;
    size_t trailing; /* how many of the operands came after "--" */
} Arguments;

/* Both `words` and `known` end with NULL. Free the arguments even after a failure. */
bool arguments_parse(Arguments *arguments, char *const *words, const Flag *const *known,
                     Error *error);
void arguments_free(Arguments *arguments);

bool flag_given(const Arguments *arguments, const Flag *flag);
/* The last value given, or else the flag's fallback. */
const char *flag_text(const Arguments *arguments, const Flag *flag);
/* A number, or a duration in seconds. */
uint64_t flag_number(const Arguments *arguments, const Flag *flag, uint64_t fallback);

/* "90", "90s", "10m", "1h30m", "90d". Zero is not a duration. */
bool duration_parse(const char *text, uint64_t *seconds);
