#include <signal.h>
#include <unistd.h>

#include "cli/api_client.h"
#include "cli/output/console.h"
#include "cli/output/status_table.h"
#include "common/log.h"

enum { WATCH_SECONDS = 2 };

static const Flag WATCH_FLAG = {"--watch", FLAG_SWITCH, NULL,
                                "repeat until Ctrl-C; with --json, one document a line"};

static void print_overviews(const json_t *campaigns, bool watching)
{
    if (watching)
        console_clear();
    for (size_t i = 0; i < json_array_size(campaigns); i++) {
        print_status_table(json_array_get(campaigns, i));
        if (watching || i + 1 < json_array_size(campaigns))
            putchar('\n');
    }
}

static bool print_status(const Arguments *arguments, Error *error)
{
    json_auto_t *campaigns = read_campaigns(arguments, error);
    if (!campaigns)
        return false;
    bool watching = flag_given(arguments, &WATCH_FLAG);
    if (flag_given(arguments, &JSON_FLAG))
        print_json_list("campaigns", campaigns, watching);
    else
        print_overviews(campaigns, watching);
    return true;
}

static void leave(int signal_number)
{
    (void)signal_number;
    _exit(EXIT_DONE);
}

/* It outlasts a master that restarts. */
static void watch(const Arguments *arguments)
{
    bool answered = true;
    while (fflush(stdout) == 0) {
        sleep(WATCH_SECONDS);
        Error error;
        bool answers = print_status(arguments, &error);
        if (answered && !answers)
            log_line(LOG_WARNING, "%s", error.message);
        answered = answers;
    }
}

static ExitStatus show_status(const Arguments *arguments, Error *error)
{
    if (flag_given(arguments, &WATCH_FLAG))
        signal(SIGINT, leave);
    if (!print_status(arguments, error))
        return EXIT_FAILED;
    if (flag_given(arguments, &WATCH_FLAG))
        watch(arguments);
    return EXIT_DONE;
}

const Command STATUS_COMMAND = {
    .name = "status",
    .summary = "Show the statistics of running or stopped campaigns",
    .details = "It shows only what the master has saved.\n",
    .example = "specular status --watch",
    .flags = FLAGS(&JSON_FLAG, &WATCH_FLAG, READER_FLAGS),
    .run = show_status,
};
