#include "cli/api_client.h"

#include <inttypes.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/suggest.h"
#include "common/token.h"
#include "master/api/http_client.h"
#include "master/api/request.h"
#include "master/campaign/workdir.h"

enum { STATUS_OK = 200, STATUS_UNAUTHORIZED = 401 };

const Flag URL_FLAG = {"--url", FLAG_TEXT, "URL", "ask a running master instead of reading DIR"};
const Flag TOKEN_FILE_FLAG = {"--token-file", FLAG_TEXT, "FILE",
                              "a copy of that master's DIR/http-token"};

/* Any other port, even of this machine, may be another user's. */
static bool names_own_master(const Arguments *arguments, const char *url)
{
    AUTO_FREE char *own = workdir_master_url(flag_text(arguments, &DIR_FLAG));
    return own && urls_name_one_server(url, own);
}

/* Leaves the token NULL if none is at hand: DIR's own serves unasked only for DIR's master. */
static bool read_token(const Arguments *arguments, const char *url, char **token, Error *error)
{
    const char *given = flag_text(arguments, &TOKEN_FILE_FLAG);
    *token = given ? token_read(given, error) : NULL;
    if (given)
        return *token && (**token || fail(error, "%s has no token", given));
    if (names_own_master(arguments, url)) {
        AUTO_FREE char *path = workdir_http_token_path(flag_text(arguments, &DIR_FLAG));
        Error missing;
        *token = token_read(path, &missing);
    }
    return true;
}

/* Frees the response unless it is a success. */
static bool check_response(Response *response, Error *error)
{
    if (response->status == STATUS_OK)
        return true;
    const char *reason = member_text(response->body, "error");
    if (response->status == STATUS_UNAUTHORIZED)
        fail(error, "it wants its token; name a copy of its DIR/http-token with --token-file");
    else if (*reason)
        fail(error, "%s", reason);
    else
        fail(error, "HTTP status %u", response->status);
    response_free(response);
    return false;
}

static bool send_to_master(const Arguments *arguments, const char *url, const Request *request,
                           Response *response, Error *error)
{
    AUTO_FREE char *token = NULL;
    return (read_token(arguments, url, &token, error) &&
            http_send(url, token, request, response, error) && check_response(response, error)) ||
           fail_within(error, "cannot %s the master at %s", request->body ? "tell" : "read", url);
}

static bool send_request(const Arguments *arguments, Request request, Response *response,
                         Error *error)
{
    const char *given = flag_text(arguments, &URL_FLAG);
    if (given)
        return send_to_master(arguments, given, &request, response, error);
    request.folder = flag_text(arguments, &DIR_FLAG);
    request.has_token = true;
    *response = routes_dispatch(&request);
    return check_response(response, error);
}

static json_t *request_json(const Arguments *arguments, Request request, Error *error)
{
    Response response = {0};
    if (!send_request(arguments, request, &response, error))
        return NULL;
    if (!response.body)
        fail(error, "what answers is not a master: it sent no JSON");
    buffer_free(&response.bytes);
    return response.body;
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
    Suggestion suggestion = {.typed = wanted};
    for (size_t i = 0; i < json_array_size(campaigns); i++) {
        json_t *campaign = json_array_get(campaigns, i);
        if (strcmp(member_text(campaign, "name"), wanted) == 0)
            return json_pack("[O]", campaign);
        suggestion_offer(&suggestion, member_text(campaign, "name"));
    }
    fail(error, "there is no campaign '%s' in %s; did you mean '%s'?", wanted, place,
         suggestion.nearest);
    return NULL;
}

/* A campaign that cannot be read is a failure only if it is the one that is wanted. */
static bool pass_unreadable(const Arguments *arguments, json_t *document, Error *error)
{
    const char *wanted = flag_text(arguments, &CAMPAIGN_FLAG), *name;
    bool has_others = json_array_size(json_object_get(document, "campaigns")) > 0;
    json_t *unreadable = json_object_get(document, "unreadable"), *reason;
    json_object_foreach(unreadable, name, reason)
    {
        if (wanted ? strcmp(wanted, name) == 0 : !has_others)
            return fail(error, "%s", member_text(unreadable, name));
        if (!wanted)
            log_line(LOG_WARNING, "%s", member_text(unreadable, name));
    }
    return true;
}

json_t *read_campaigns(const Arguments *arguments, Error *error)
{
    json_auto_t *document = request_json(arguments, (Request){NULL, "GET", CAMPAIGNS_PATH}, error);
    if (!document || !pass_unreadable(arguments, document, error))
        return NULL;
    return choose(arguments, json_object_get(document, "campaigns"), error);
}

static ExitStatus ask_which_campaign(const json_t *campaigns, Error *error)
{
    AUTO_BUFFER Buffer names = {0};
    for (size_t i = 0; i < json_array_size(campaigns); i++)
        buffer_printf(&names, "%s%s", i > 0 ? ", " : "",
                      member_text(json_array_get(campaigns, i), "name"));
    fail(error, "there are several campaigns (%s); choose one with --campaign", names.data);
    return EXIT_USAGE;
}

ExitStatus read_one_campaign(const Arguments *arguments, json_t **campaign, Error *error)
{
    *campaign = NULL;
    json_auto_t *campaigns = read_campaigns(arguments, error);
    if (!campaigns)
        return EXIT_FAILED;
    if (json_array_size(campaigns) > 1)
        return ask_which_campaign(campaigns, error);
    *campaign = json_incref(json_array_get(campaigns, 0));
    return EXIT_DONE;
}

static char *part_path(const char *campaign, const char *part)
{
    return string_format(CAMPAIGNS_PATH "/%s/%s", campaign, part);
}

/* A list that grows between two pages shows a row on both. */
static void add_new_rows(json_t *rows, const json_t *page, json_t *seen)
{
    for (size_t i = 0; i < json_array_size(page); i++) {
        json_t *row = json_array_get(page, i);
        const char *id = member_text(row, "id");
        if (!*id || !json_object_get(seen, id))
            json_array_append(rows, row);
        json_object_set_new(seen, id, json_true());
    }
}

/* Replaces the first page's rows, which are its first member, with those of all pages. */
static bool read_other_pages(const Arguments *arguments, Request request, json_t *first,
                             Error *error)
{
    const char *name = json_object_iter_key(json_object_iter(first));
    json_auto_t *query = json_pack("{so}", "limit", json_sprintf("%d", PAGE_ROWS_MAX));
    json_object_update_missing(query, (json_t *)request.query);
    request.query = query;
    json_auto_t *seen = json_object();
    json_t *rows = json_array(), *page = json_incref(first);
    for (uint64_t offset = 0; page;) {
        add_new_rows(rows, json_object_get(page, name), seen);
        uint64_t next = member_count(page, "next_offset");
        json_decref(page);
        if (next <= offset)
            break;
        offset = next;
        json_object_set_new(query, "offset", json_sprintf("%" PRIu64, offset));
        page = request_json(arguments, request, error);
    }
    json_object_set_new(first, name, rows);
    json_object_set_new(first, "next_offset", json_null());
    return page != NULL;
}

json_t *read_part(const Arguments *arguments, const json_t *campaign, const char *part,
                  json_t *query, Error *error)
{
    AUTO_FREE char *path = part_path(member_text(campaign, "name"), part);
    Request request = {NULL, "GET", path, query};
    json_auto_t *document = request_json(arguments, request, error);
    bool is_whole = member_count(document, "next_offset") == 0 ||
                    read_other_pages(arguments, request, document, error);
    json_decref(query);
    return is_whole ? json_incref(document) : NULL;
}

bool read_text_part(const Arguments *arguments, const json_t *campaign, const char *part,
                    Buffer *text, Error *error)
{
    AUTO_FREE char *path = part_path(member_text(campaign, "name"), part);
    Response response = {0};
    bool ok = send_request(arguments, (Request){NULL, "GET", path}, &response, error);
    *text = response.bytes;
    json_decref(response.body);
    return ok;
}

json_t *post_part(const Arguments *arguments, const char *campaign, const char *part,
                  const json_t *body, Error *error)
{
    AUTO_FREE char *path = part_path(campaign, part);
    return request_json(arguments, (Request){NULL, "POST", path, .body = body}, error);
}

char *read_sign_in_code(const Arguments *arguments, const char *url, int seconds, Error *error)
{
    json_auto_t *body = json_pack("{si}", "seconds", seconds);
    Request request = {NULL, "POST", API_PATH "/codes", .body = body};
    Response response = {0};
    bool ok = send_to_master(arguments, url, &request, &response, error);
    char *code = ok ? string_copy(member_text(response.body, "code")) : NULL;
    response_free(&response);
    return code;
}

void print_json_list(const char *key, json_t *list, bool on_one_line)
{
    json_auto_t *document = json_pack("{sO}", key, list);
    AUTO_BUFFER Buffer text = {0};
    (on_one_line ? json_print_line : json_print)(document, &text);
    fputs(text.data, stdout);
}
