/* What a counting interpreter shares with stock_edges.c, in a file at this descriptor. */
#pragma once

#include <stdint.h>

enum { MARKS_DESCRIPTOR = 9, MARKS_MAX = 1024 * 1024 };

typedef struct {
    uint32_t count;
    uint8_t reached[MARKS_MAX];
} Marks;
