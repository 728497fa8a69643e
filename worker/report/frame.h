/* One function on a stack. A stack is a growable array of them, innermost first. */
#pragma once

#include <stdbool.h>

#include "proto/records.h"

typedef struct {
    char function[NAME_SIZE_MAX + 1]; /* "js::Array::get"; "MODULE+0xOFFSET" if it has no name */
    /* What a bucket knows it by: the binary's own word for it, "get" or a mangled symbol; or
     * `function`, if that word stands for several. */
    char key[NAME_SIZE_MAX + 1];
    char file[NAME_SIZE_MAX + 1]; /* relative; or the module, without `has_source` */
    int line;
    int line_in_function;
    bool has_source;
    bool inlined; /* into the next frame */
    bool foreign; /* not the interpreter's: a sanitizer's, the system's or the driver's */
    bool popular; /* many functions call it */
    bool huge;    /* its machine code, or that of the function it is inlined into */
    bool never_returns;
} Frame;

/* A symbol as the source spells it, without parameters. For the caller to free. */
char *frame_demangle(const char *symbol);
/* Sets the frame's function, key and file, within bounds, and marks it if they show it to be
 * foreign. The symbol may be mangled. */
void frame_name(Frame *frame, const char *symbol, const char *key, const char *file);
/* Whether any of a growable array of fnmatch patterns matches its function or its key. */
bool frame_matches(const Frame *frame, char *const *patterns);
/* Marks the private functions of a sanitizer that its interceptors have called. */
void frames_mark_interceptors(Frame *stack);
