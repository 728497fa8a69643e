/* Patterns for error messages, such as "expected {expected}, got {given}". A field in braces
 * matches as little as it can, or at the end of a pattern the rest of the line. A pattern may begin
 * anywhere in the message's first line, unless it starts with a field. */
#pragma once

#include "common/error.h"
#include "common/text.h"

typedef enum {
    FIELD_ANY,      /* {any}: not used */
    FIELD_GIVEN,    /* {given}: the type that was refused */
    FIELD_EXPECTED, /* {expected}: the type that was wanted */
    FIELD_NAME,     /* {name}: of a keyword or a method */
    FIELD_POSITION, /* {position}: of the argument, from 1. This and the rest match only digits. */
    FIELD_COUNT,    /* {count}: the number of arguments wanted */
    FIELD_MIN,      /* {min} */
    FIELD_MAX,      /* {max} */
    FIELD_PASSED,   /* {passed}: how many it counted, which may include the receiver */
    FIELD_MISSING,  /* {missing}: how many more it wants */
    FIELD_KINDS,
} Field;

/* Views into the message. A field that the pattern lacks is empty. */
typedef struct {
    Text fields[FIELD_KINDS];
} Match;

bool pattern_check(Text pattern, Error *error);
bool pattern_match(Text pattern, Text message, Match *match);
/* -1 if the field is empty. */
int match_number(const Match *match, Field field);
