#include "common/token.h"

#include "cli/command.h"
#include "common/files.h"
#include "common/memory.h"
#include "master/campaign/workdir.h"
#include "proto/transport/join.h"

static const Flag HTTP_SWITCH = {"--http", FLAG_SWITCH, NULL, "replace DIR/http-token instead"};

static bool replace_in_join_file(const char *path, const char *token, Error *error)
{
    Join join;
    bool ok = join_read(&join, path, error) &&
              join_write(&(Join){join.address, (char *)token, join.certificate}, path, error);
    join_free(&join);
    return ok;
}

static ExitStatus replace(const Arguments *arguments, Error *error)
{
    const char *folder = flag_text(arguments, &DIR_FLAG);
    bool is_http = flag_given(arguments, &HTTP_SWITCH);
    AUTO_FREE char *path = is_http ? workdir_http_token_path(folder) : workdir_join_path(folder);
    AUTO_FREE char *token = token_new();
    bool ok =
        file_exists(path) || fail(error, "there is no %s; name a master's folder with --dir", path);
    ok = ok && (is_http ? file_save(path, token, strlen(token), 0600, error)
                        : replace_in_join_file(path, token, error));
    if (ok)
        printf("%s has a new token. %s\n", path,
               is_http ? "The old one is refused from now on, and browsers are signed out."
                       : "Copy it to every node that is to stay.");
    return ok ? EXIT_DONE : EXIT_FAILED;
}

const Command TOKEN_REPLACE_COMMAND = {
    .name = "token replace",
    .summary = "Replace the workers' token, or that of HTTP clients",
    .details = "A running master stops taking the workers' old token within two seconds. A worker\n"
               "whose join file has the new one by then carries on; any other spools its finds\n"
               "and ends. A new HTTP token holds at once, and signs every browser out.\n",
    .example = "specular token replace",
    .flags = FLAGS(&DIR_FLAG, &HTTP_SWITCH),
    .run = replace,
};
