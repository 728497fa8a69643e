#include "master/uptime.h"

#include "common/memory.h"

enum {
    SECOND = 1000 * 1000,
    /* Batches take varying times to arrive. A gap this small is that, and not a pause. */
    DELIVERY_SLACK = SECOND / 4,
    SPEED_WINDOW = 3 * SECOND,
};

void stopwatch_reset(Stopwatch *stopwatch, const Progress *progress, uint64_t now)
{
    SpeedMark mark = {progress->microseconds, progress->execs};
    *stopwatch = (Stopwatch){.counted_until = now, .older = mark, .newer = mark};
}

static void update_speed(Stopwatch *stopwatch, Progress *progress)
{
    if (progress->microseconds - stopwatch->newer.microseconds >= SPEED_WINDOW) {
        stopwatch->older = stopwatch->newer;
        stopwatch->newer = (SpeedMark){progress->microseconds, progress->execs};
    }
    uint64_t window = progress->microseconds - stopwatch->older.microseconds;
    unsigned __int128 execs = progress->execs - stopwatch->older.execs;
    if (window > 0)
        progress->recent_speed = (uint64_t)(execs * SECOND / window);
}

void stopwatch_advance(Stopwatch *stopwatch, Progress *progress, uint64_t fuzzed, uint64_t now)
{
    if (fuzzed == 0)
        return;
    uint64_t gap = now - stopwatch->counted_until;
    bool unbroken = stopwatch->running && gap <= fuzzed + DELIVERY_SLACK;
    progress->microseconds += unbroken ? gap : MIN(gap, fuzzed);
    stopwatch->counted_until = now;
    stopwatch->running = true;
    update_speed(stopwatch, progress);
}
