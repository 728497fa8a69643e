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

static char *describe(const CampaignProgress *standing, bool named, const char *gap)
{
    const Progress *progress = &standing->progress;
    Buffer line = {0};
    if (named)
        buffer_printf(&line, "%s:%s", standing->campaign, gap);
    buffer_printf(&line, "%s%s%.0f/s%svalid %.0f%%%s",
                  format_duration((double)progress->microseconds / 1e6).text, gap,
                  progress_speed(progress), gap, 100 * progress_valid_rate(progress), gap);
    if (progress_has_coverage(progress))
        buffer_printf(&line, "edges %" PRIu64, progress->edges);
    else
        buffer_add_string(&line, "no coverage");
    buffer_printf(&line, "%scorpus %" PRIu64 "%stypes %" PRIu64 "%scrashes %" PRIu64, gap,
                  progress->corpus, gap, progress->types, gap, progress->crashes);
    return buffer_take(&line);
}

static void show(const CampaignProgress *standing, bool named)
{
    char *line = describe(standing, named, "  ");
    if (standing->progress.workers == 0 || standing->progress.execs == 0) {
        free(line);
        line = string_format("%s: %s", standing->campaign,
                             standing->progress.workers ? "starting" : "waiting for a worker");
    } else if (strlen(line) >= (size_t)console_columns()) {
        free(line);
        line = describe(standing, named, " ");
    }
    console_show(line);
    free(line);
}

static void log_all(const CampaignProgress *standings)
{
    array_each (standing, standings) {
        char *line = describe(standing, true, "  ");
        log_line(LOG_PROGRESS, "%s", line);
        free(line);
    }
}

static void log_if_due(StatusLine *status_line, const CampaignProgress *standings, double now)
{
    uint64_t execs = 0;
    array_each (standing, standings)
        execs += standing->progress.workers > 0 ? standing->progress.execs : 0;
    if (now < status_line->next_line || execs == 0 || execs == status_line->logged_execs)
        return;
    log_all(standings);
    double pause = (now - status_line->started) / LINE_AGE_PARTS;
    status_line->next_line = now + MIN(MAX(pause, LINE_SECONDS_MIN), LINE_SECONDS_MAX);
    status_line->logged_execs = execs;
}

void status_line_update(StatusLine *status_line, const CampaignProgress *standings)
{
    double now = clock_seconds();
    size_t count = arrlenu(standings);
    if (status_line->started == 0)
        *status_line = (StatusLine){.started = now, .next_line = now + SHOWING_SECONDS};
    if (!console_is_live())
        log_if_due(status_line, standings, now);
    else if (count > 0)
        show(&standings[(size_t)((now - status_line->started) / SHOWING_SECONDS) % count],
             count > 1);
}

void status_line_conclude(const CampaignProgress *standings)
{
    console_show("");
    log_all(standings);
}
