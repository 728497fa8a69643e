#include "cli/reader.h"

#include "cli/remote.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/spelling.h"
#include "master/home.h"

enum { STATUS_OK = 200, STATUS_UNAUTHORIZED = 401, TOKEN_FILE_SIZE_MAX = 1024 };

const Flag URL_FLAG = {"--url", FLAG_TEXT, "URL", "ask a running master instead of reading DIR"};
const Flag TOKEN_FILE_FLAG = {"--token-file", FLAG_TEXT, "FILE",
                              "a copy of that master's DIR/http-token"};

/* DIR's own token is never sent to another machine unasked. */
static bool find_token(const Arguments *arguments, Buffer *token, Error *error)
{
    const char *given = flag_text(arguments, &TOKEN_FILE_FLAG);
    if (given && !file_read(given, TOKEN_FILE_SIZE_MAX, token, error))
        return false;
    const char *url = flag_text(arguments, &URL_FLAG);
    if (!given && (!url || remote_is_loopback(url))) {
        char *path = home_http_token_path(flag_text(arguments, &DIR_FLAG));
        Error missing;
        file_read(path, TOKEN_FILE_SIZE_MAX, token, &missing);
        free(path);
    }
    buffer_truncate(token, strcspn(buffer_string(token), " \r\n"));
    return true;
}

static json_t *body_of(Response response, Error *error)
{
    if (response.status == STATUS_OK)
        return response.body;
    const char *reason = member_text(response.body, "error");
    if (response.status == STATUS_UNAUTHORIZED)
        fail(error, "it wants its token; name a copy of its DIR/http-token with --token-file");
    else if (*reason)
        fail(error, "%s", reason);
    else
        fail(error, "HTTP status %u", response.status);
    json_decref(response.body);
    return NULL;
}

static json_t *ask(const Arguments *arguments, const char *path, json_t *query, Error *error)
{
    const char *url = flag_text(arguments, &URL_FLAG);
    if (!url) {
        Request request = {flag_text(arguments, &DIR_FLAG), "GET", path, query, .has_token = true};
        return body_of(routes_answer(&request), error);
    }
    Buffer token = {0};
    Response response;
    json_t *body = NULL;
    if (find_token(arguments, &token, error) &&
        remote_get(url, token.size > 0 ? token.data : NULL, path, query, &response, error))
        body = body_of(response, error);
    if (!body)
        fail_within(error, "cannot read the master at %s", url);
    buffer_free(&token);
    return body;
}

static json_t *choose(const Arguments *arguments, json_t *campaigns, Error *error)
{
    const char *url = flag_text(arguments, &URL_FLAG);
    const char *place = url ? url : flag_text(arguments, &DIR_FLAG);
    const char *wanted = flag_text(arguments, &CAMPAIGN_FLAG);
    if (json_array_size(campaigns) == 0) {
        fail(error, "there is no campaign in %s; %s", place,
             url ? "check the address that the master printed"
                 : "start one with 'specular run TARGET', or name another folder with --dir");
        return NULL;
    }
    if (!wanted)
        return json_incref(campaigns);
    Spelling spelling = {.typed = wanted};
    for (size_t i = 0; i < json_array_size(campaigns); i++) {
        json_t *campaign = json_array_get(campaigns, i);
        if (strcmp(member_text(campaign, "name"), wanted) == 0)
            return json_pack("[O]", campaign);
        spelling_offer(&spelling, member_text(campaign, "name"));
    }
    fail(error, "there is no campaign '%s' in %s; did you mean '%s'?", wanted, place,
         spelling.nearest);
    return NULL;
}

json_t *read_campaigns(const Arguments *arguments, Error *error)
{
    json_t *document = ask(arguments, CAMPAIGNS_PATH, NULL, error);
    if (!document)
        return NULL;
    json_t *chosen = choose(arguments, json_object_get(document, "campaigns"), error);
    json_decref(document);
    return chosen;
}

json_t *read_part(const Arguments *arguments, const json_t *campaign, const char *part,
                  json_t *query, Error *error)
{
    char *path = string_format(CAMPAIGNS_PATH "/%s/%s", member_text(campaign, "name"), part);
    json_t *document = ask(arguments, path, query, error);
    json_decref(query);
    free(path);
    return document;
}

json_t *post_part(const Arguments *arguments, const char *url, const char *campaign,
                  const char *part, const json_t *body, Error *error)
{
    char *path = string_format(CAMPAIGNS_PATH "/%s/%s", campaign, part);
    Buffer token = {0};
    Response response;
    json_t *answer = NULL;
    if (find_token(arguments, &token, error) &&
        remote_post(url, token.size > 0 ? token.data : NULL, path, body, &response, error))
        answer = body_of(response, error);
    buffer_free(&token);
    free(path);
    return answer;
}

ExitStatus ask_which_campaign(const json_t *campaigns, Error *error)
{
    Buffer names = {0};
    for (size_t i = 0; i < json_array_size(campaigns); i++)
        buffer_printf(&names, "%s%s", i > 0 ? ", " : "",
                      member_text(json_array_get(campaigns, i), "name"));
    fail(error, "there are several campaigns (%s); choose one with --campaign", names.data);
    buffer_free(&names);
    return EXIT_USAGE;
}

const char *member_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double member_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

uint64_t member_count(const json_t *object, const char *key)
{
    json_int_t count = json_integer_value(json_object_get(object, key));
    return count > 0 ? (uint64_t)count : 0;
}

void print_json_list(const char *key, json_t *list)
{
    json_t *document = json_pack("{sO}", key, list);
    Buffer text = {0};
    json_print(document, &text);
    fputs(text.data, stdout);
    buffer_free(&text);
    json_decref(document);
}
