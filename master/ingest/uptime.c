#include "master/ingest/uptime.h"

#include "common/clock.h"
#include "common/memory.h"

enum {
    /* Batches take varying times to arrive. A gap this small is that, and not a pause. */
    DELIVERY_SLACK = ONE_SECOND / 4,
    SPEED_WINDOW = 3 * ONE_SECOND,
};

void uptime_reset(Uptime *uptime, const Progress *progress, uint64_t now)
{
    SpeedMark mark = {progress->microseconds, progress->execs};
    *uptime = (Uptime){.counted_until = now, .older = mark, .newer = mark};
}

static void update_speed(Uptime *uptime, Progress *progress)
{
    if (progress->microseconds - uptime->newer.microseconds >= SPEED_WINDOW) {
        uptime->older = uptime->newer;
        uptime->newer = (SpeedMark){progress->microseconds, progress->execs};
    }
    uint64_t window = progress->microseconds - uptime->older.microseconds;
    unsigned __int128 execs = progress->execs - uptime->older.execs;
    if (window > 0)
        progress->recent_speed = (uint64_t)(execs * ONE_SECOND / window);
}

void uptime_advance(Uptime *uptime, Progress *progress, uint64_t fuzzed, uint64_t now)
{
    if (fuzzed == 0)
        return;
    uint64_t gap = now - uptime->counted_until;
    bool unbroken = uptime->running && gap <= fuzzed + DELIVERY_SLACK;
    progress->microseconds += unbroken ? gap : MIN(gap, fuzzed);
    uptime->counted_until = now;
    uptime->running = true;
    update_speed(uptime, progress);
}
