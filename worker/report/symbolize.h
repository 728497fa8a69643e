/* From a line of a sanitizer's stack trace to frames. Not thread-safe. */
#pragma once

#include "worker/report/frame.h"
#include "worker/target/build.h"

typedef struct Symbolizer Symbolizer;

Symbolizer *symbolizer_new(const Build *build);
void symbolizer_free(Symbolizer *symbolizer);

/* Whether the line begins as a frame does: "#3 0x55d0c1". */
bool symbolizer_accepts(const char *line);
/* Appends the frames of such a line to the stack: none if it is garbled, several if functions were
 * inlined. A line that the sanitizer symbolized is taken at its word. */
void symbolizer_add_frames(Symbolizer *symbolizer, const char *line, Frame **stack);
