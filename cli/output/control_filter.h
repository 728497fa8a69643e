/* A stream through which no control character passes. */
#pragma once

#include <stdio.h>

/* What is written to it goes on to `target`, with each control of common/controls.h as "?". Closing
 * it leaves the target open. */
FILE *control_filter_open(FILE *target);
