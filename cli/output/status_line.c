#include "cli/output/status_line.h"

#include <inttypes.h>

#include "cli/output/console.h"
#include "cli/output/format.h"
#include "common/clock.h"
#include "common/containers.h"
#include "common/log.h"
#include "master/api/snapshot.h"

enum {
    /* Several campaigns share the one live line, each for this long. */
    SHOWING_SECONDS = 2,
    /* Logged lines lie this part of the run's age apart, within bounds. */
    LINE_AGE_PARTS = 12,
    LINE_SECONDS_MIN = 5,
    LINE_SECONDS_MAX = 600,
};

static char *describe(const CampaignProgress *campaign, bool named, const char *gap)
{
    const Progress *progress = &campaign->progress;
    Buffer line = {0};
    if (named)
        buffer_printf(&line, "%s:%s", campaign->name, gap);
    buffer_printf(&line, "%s%s%.0f/s%svalid %.0f%%%s",
                  format_duration((double)progress->microseconds / 1e6).text, gap,
                  progress_speed(progress), gap, 100 * progress_valid_rate(progress), gap);
    if (progress_has_coverage(progress))
        buffer_printf(&line, "edges %" PRIu64, progress->edges);
    else
        buffer_add_string(&line, "no coverage");
    buffer_printf(&line, "%scorpus %" PRIu64 "%stypes %" PRIu64 "%scrashes %" PRIu64, gap,
                  progress->corpus, gap, progress->types, gap, progress->crashes);
    if (campaign->commit && *campaign->commit)
        buffer_printf(&line, "%son %.7s", gap, campaign->commit);
    return buffer_take(&line);
}

static void show(const CampaignProgress *campaign, bool named)
{
    const Progress *progress = &campaign->progress;
    AUTO_FREE char *idle = string_format("%s: %s", campaign->name,
                                         progress->workers ? "starting" : "waiting for a worker");
    AUTO_FREE char *wide = describe(campaign, named, "  "),
                   *narrow = describe(campaign, named, " ");
    if (progress->workers == 0 || progress->execs == 0)
        console_show(idle);
    else
        console_show(strlen(wide) < (size_t)console_columns() ? wide : narrow);
}

static void log_all(const CampaignProgress *campaigns)
{
    array_each (campaign, campaigns) {
        AUTO_FREE char *line = describe(campaign, true, "  ");
        log_line(LOG_PROGRESS, "%s", line);
    }
}

static void log_if_due(StatusLine *status_line, const CampaignProgress *campaigns, double now)
{
    uint64_t execs = 0;
    array_each (campaign, campaigns)
        execs += campaign->progress.workers > 0 ? campaign->progress.execs : 0;
    if (now < status_line->next_line || execs == 0 || execs == status_line->logged_execs)
        return;
    log_all(campaigns);
    double pause = (now - status_line->started) / LINE_AGE_PARTS;
    status_line->next_line = now + MIN(MAX(pause, LINE_SECONDS_MIN), LINE_SECONDS_MAX);
    status_line->logged_execs = execs;
}

void status_line_update(StatusLine *status_line, const CampaignProgress *campaigns)
{
    double now = clock_seconds();
    size_t count = arrlenu(campaigns);
    if (status_line->started == 0)
        *status_line = (StatusLine){.started = now, .next_line = now + SHOWING_SECONDS};
    if (!console_is_live())
        log_if_due(status_line, campaigns, now);
    else if (count > 0)
        show(&campaigns[(size_t)((now - status_line->started) / SHOWING_SECONDS) % count],
             count > 1);
}

void status_line_conclude(const CampaignProgress *campaigns)
{
    console_show("");
    log_all(campaigns);
}
