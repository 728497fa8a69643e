#include "cli/dashboard_link.h"

#include <unistd.h>

#include "common/log.h"
#include "common/memory.h"

char *sign_in_link(const char *url, const char *code)
{
    return string_format("%s%s%s#sign-in=%s", strstr(url, "://") ? "" : "http://", url,
                         url[strlen(url) - 1] == '/' ? "" : "/", code);
}

char *link_for_stream(const Http *http, int descriptor)
{
    if (!isatty(descriptor))
        return string_format("%s/", http_url(http));
    AUTO_FREE char *code = http_new_code(http);
    return sign_in_link(http_url(http), code);
}

void announce_server(const Http *http, const Arguments *arguments)
{
    AUTO_FREE char *link = link_for_stream(http, STDERR_FILENO);
    AUTO_BUFFER Buffer command = {0};
    buffer_add_string(&command, "specular dashboard");
    add_dir_flag(&command, arguments);
    if (isatty(STDERR_FILENO))
        log_line(LOG_PROGRESS, "dashboard: %s", link);
    else
        log_line(LOG_PROGRESS, "dashboard: %s (to sign in, run: %s)", link, command.data);
}
