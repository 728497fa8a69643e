#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/api_client.h"
#include "cli/dashboard_link.h"
#include "cli/master_setup.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/shell_word.h"
#include "master/api/auth.h"
#include "master/api/http.h"
#include "master/campaign/workdir.h"

/* A pipe may end in a log, so a link that goes into one lasts only a short while. */
enum { PIPED_LINK_SECONDS = 10 * 60 };

static bool link_to_master(const Arguments *arguments, const char *url, Error *error)
{
    struct stat output;
    bool is_piped = fstat(STDOUT_FILENO, &output) == 0 && S_ISFIFO(output.st_mode);
    if (!is_piped && !isatty(STDOUT_FILENO))
        return fail(error,
                    "a sign-in link is a secret, and is written only to a terminal or a pipe");
    AUTO_FREE char *code =
        read_sign_in_code(arguments, url, is_piped ? PIPED_LINK_SECONDS : CODE_SECONDS_MAX, error);
    if (!code)
        return false;
    AUTO_FREE char *link = sign_in_link(url, code);
    puts(link);
    return true;
}

static void print_own_link(const Http *http, const char *folder)
{
    AUTO_FREE char *link = link_for_stream(http, STDOUT_FILENO),
                   *path = workdir_http_token_path(folder);
    puts(link);
    fflush(stdout);
    AUTO_BUFFER Buffer word = {0};
    add_shell_word(&word, path);
    if (!isatty(STDOUT_FILENO))
        log_line(LOG_PROGRESS, "to sign in, run: specular dashboard --url %s --token-file %s",
                 http_url(http), word.data);
}

/* It does not lock the folder, so a campaign can be resumed meanwhile. */
static bool serve_until_stopped(const Arguments *arguments, Error *error)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    const char *folder = flag_text(arguments, &DIR_FLAG), *named = flag_text(arguments, &HTTP_FLAG);
    Address address;
    if (named && !address_parse(&address, named, error))
        return false;
    Http *http = http_start(folder, named ? &address : NULL, NULL, error);
    if (!http)
        return false;
    print_own_link(http, folder);
    log_line(LOG_PROGRESS, "serving the dashboard of %s until Ctrl-C", folder);
    int received;
    sigwait(&stops, &received);
    http_stop(http);
    return true;
}

static ExitStatus open_dashboard(const Arguments *arguments, Error *error)
{
    bool is_remote = flag_given(arguments, &URL_FLAG),
         wants_own = flag_given(arguments, &HTTP_FLAG);
    if (is_remote && wants_own) {
        fail(error, "--url links to a running master, and --http serves DIR; choose one");
        return EXIT_USAGE;
    }
    json_auto_t *campaigns = read_campaigns(arguments, error);
    if (!campaigns)
        return EXIT_FAILED;
    AUTO_FREE char *url = is_remote ? string_copy(flag_text(arguments, &URL_FLAG))
                                    : workdir_master_url(flag_text(arguments, &DIR_FLAG));
    bool ok = url && !wants_own ? link_to_master(arguments, url, error)
                                : serve_until_stopped(arguments, error);
    return ok ? EXIT_DONE : EXIT_FAILED;
}

const Command DASHBOARD_COMMAND = {
    .name = "dashboard",
    .summary = "Print a link that opens the dashboard, and serve it if no master does",
    .details = "The link signs one browser in, until that server ends. For stopped campaigns this\n"
               "command serves the dashboard and the HTTP API itself, until Ctrl-C.\n",
    .example = "specular dashboard",
    .flags = FLAGS(&DIR_FLAG, &HTTP_FLAG, &URL_FLAG, &TOKEN_FILE_FLAG),
    .run = open_dashboard,
};
