/* A stream through which no control character passes. */
#pragma once

#include <stdio.h>

#include "common/buffer.h"

typedef struct {
    FILE *target;
    Buffer held; /* the start of a character whose end has not been written yet */
} ControlFilter;

/* What is written to the stream goes on to the filter's target, with each control of
 * common/controls.h as "?". The filter must outlive it. Closing it leaves the target open. */
FILE *control_filter_open(ControlFilter *filter);
