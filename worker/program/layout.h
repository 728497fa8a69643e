/* Decides, before a program is lifted, which values get a variable and which are written where they
 * are used. */
#pragma once

#include "worker/program/program.h"
#include "worker/program/syntax.h"

typedef enum {
    /* Every result has a variable, to ask its type by. Literal arguments are written in place. */
    STYLE_PLAIN,
    /* For a person: what is used once is written in place, and what is never used has no name. That
     * can change when an object is collected, so check that the script still does the same. */
    STYLE_READABLE,
} Style;

typedef enum { PLACE_VARIABLE, PLACE_INLINE, PLACE_DISCARDED } Place;

typedef struct {
    uint8_t places[INSTRUCTIONS_MAX];
} Layout;

Text layout_template(const Syntax *syntax, const Program *program, Variable at);
void layout_program(Layout *layout, const Syntax *syntax, const Program *program, Style style);
