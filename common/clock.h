#pragma once

#include <stdint.h>

/* In microseconds. */
enum { ONE_SECOND = 1000 * 1000 };

/* Time since an arbitrary start. It never jumps, and means nothing on another machine. */
uint64_t clock_microseconds(void);
double clock_seconds(void);
