/* Decides, before a program is lifted, which values get a variable and which are written where they
 * are used. */
#pragma once

#include "worker/program/program.h"
#include "worker/program/syntax.h"

typedef enum {
    /* Every result gets a variable, so that its type can be queried. Literal arguments are inlined.
     */
    STYLE_PLAIN,
    /* For reports: a value used once is inlined, and an unused one gets no variable. That can
       change when an object is collected, so check that the script still behaves the same. */
    STYLE_READABLE,
} Style;

typedef enum { PLACE_VARIABLE, PLACE_INLINE, PLACE_DISCARDED } Place;

typedef struct {
    uint8_t places[INSTRUCTIONS_MAX];
} Layout;

Text layout_template(const Syntax *syntax, const Program *program, Variable at);
void layout_program(Layout *layout, const Syntax *syntax, const Program *program, Style style);
