/* Campaign time: how long, by the master's clock, at least one worker has been fuzzing. It starts
 * with the first execution and stands still while nothing runs. {0} is ready for use. All times are
 * in microseconds. */
#pragma once

#include "proto/messages.h"

typedef struct {
    uint64_t microseconds;
    uint64_t execs;
} SpeedMark;

typedef struct {
    uint64_t counted_until; /* on the master's clock */
    bool running;
    SpeedMark older, newer;
} Uptime;

void uptime_reset(Uptime *uptime, const Progress *progress, uint64_t now);
/* Moves the time and the speed on for a batch, whose execs are in `progress` already. What the
 * worker says that it `fuzzed` can only shorten the step. */
void uptime_advance(Uptime *uptime, Progress *progress, uint64_t fuzzed, uint64_t now);
