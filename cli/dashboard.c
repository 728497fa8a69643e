#include "cli/dashboard.h"

#include <signal.h>
#include <unistd.h>

#include "cli/hosting.h"
#include "cli/reader.h"
#include "common/log.h"
#include "common/memory.h"
#include "master/api/access.h"
#include "master/api/http.h"
#include "master/home.h"

/* Other users may be able to read a log, so a link in one lasts only a short while. */
enum { TERMINAL_LINK_SECONDS = 7 * 24 * 3600, LOGGED_LINK_SECONDS = 10 * 60 };

static char *sign_in_link(const char *url, const char *token, int descriptor)
{
    char *code =
        sign_in_code(token, isatty(descriptor) ? TERMINAL_LINK_SECONDS : LOGGED_LINK_SECONDS);
    char *link = string_format("%s%s%s#sign-in=%s", strstr(url, "://") ? "" : "http://", url,
                               url[strlen(url) - 1] == '/' ? "" : "/", code);
    free(code);
    return link;
}

void announce_dashboard(const char *url, const char *token)
{
    char *link = sign_in_link(url, token, STDERR_FILENO);
    log_line(LOG_PROGRESS, "dashboard: %s", link);
    free(link);
}

static void print_link(const char *url, const char *token)
{
    char *link = sign_in_link(url, token, STDOUT_FILENO);
    puts(link);
    fflush(stdout);
    free(link);
}

static bool link_to_master(const Arguments *arguments, const char *url, Error *error)
{
    Buffer token = {0};
    bool ok = read_token(arguments, &token, error) &&
              (token.size > 0 || fail(error, "a link is made from the master's token; name a copy "
                                             "of its DIR/http-token with --token-file"));
    if (ok)
        print_link(url, token.data);
    buffer_free(&token);
    return ok;
}

/* It does not claim the folder, so a campaign can be resumed meanwhile. */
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
    print_link(http_url(http), http_token(http));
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
    json_t *campaigns = read_campaigns(arguments, error);
    if (!campaigns)
        return EXIT_FAILED;
    json_decref(campaigns);
    char *url = is_remote ? string_copy(flag_text(arguments, &URL_FLAG))
                          : home_master_url(flag_text(arguments, &DIR_FLAG));
    bool ok = url && !wants_own ? link_to_master(arguments, url, error)
                                : serve_until_stopped(arguments, error);
    free(url);
    return ok ? EXIT_DONE : EXIT_FAILED;
}

const Command DASHBOARD_COMMAND = {
    .name = "dashboard",
    .summary = "Print a link that opens the dashboard, and serve it if no master does",
    .details = "The link signs one browser in. For stopped campaigns this command serves the\n"
               "dashboard and the HTTP API itself, until Ctrl-C.\n",
    .example = "specular dashboard",
    .flags = FLAGS(&DIR_FLAG, &HTTP_FLAG, &URL_FLAG, &TOKEN_FILE_FLAG),
    .run = open_dashboard,
};
