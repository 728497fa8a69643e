/* One function on a stack. A stack is a growable array of them, innermost first. */
#pragma once

#include <stdbool.h>

#include "proto/records.h"

typedef struct {
    char function[NAME_SIZE_MAX + 1]; /* "MODULE+0xOFFSET" if it has no name */
    char file[NAME_SIZE_MAX + 1];     /* relative; or the module, if `line` is 0 */
    int line;
    int line_in_function;
    bool inlined; /* into the next frame */
    bool foreign; /* not the interpreter's: a sanitizer's, the system's or the driver's */
    bool popular; /* many functions call it */
    bool huge;    /* its machine code, or that of the function it is inlined into */
} Frame;

/* Sets the frame's function and file, within bounds, and marks it if they show it to be foreign. */
void frame_name(Frame *frame, const char *function, const char *file);
