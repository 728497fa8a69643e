#include "common/clock.h"

#include <time.h>

uint64_t clock_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

double clock_seconds(void)
{
    return (double)clock_microseconds() / 1e6;
}
