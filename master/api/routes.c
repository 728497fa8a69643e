#include "master/api/routes.h"

#include <ctype.h>
#include <fnmatch.h>
#include <microhttpd.h>

#include "common/containers.h"
#include "master/api/documents.h"
#include "master/exports.h"
#include "master/home.h"

static Response refusal(unsigned status, const char *message)
{
    return (Response){status, json_pack("{so}", "error", json_text(message))};
}

static Response success(json_t *document)
{
    return (Response){MHD_HTTP_OK, document};
}

static const char *parameter(const Request *request, const char *name, const char *fallback)
{
    const char *value = json_string_value(json_object_get(request->query, name));
    return value ? value : fallback;
}

static Response get_campaigns(const Request *request, const View *view)
{
    (void)view;
    Error error;
    json_t *document = campaigns_document(request->folder, &error);
    return document ? success(document) : refusal(MHD_HTTP_INTERNAL_SERVER_ERROR, error.message);
}

static Response get_crashes(const Request *request, const View *view)
{
    const char *all = parameter(request, "all", "false");
    if (strcmp(all, "true") != 0 && strcmp(all, "false") != 0)
        return refusal(MHD_HTTP_BAD_REQUEST, "'all' is true or false");
    return success(crashes_document(view, strcmp(all, "true") == 0));
}

static Response get_export(const Request *request, const View *view)
{
    Exporter *export = exporter_named(strrchr(request->path, '/') + 1);
    if (!export)
        return refusal(MHD_HTTP_NOT_FOUND, "the exports are corpus, crashes and knowledge");
    const char *text = parameter(request, "after", "0");
    char *end;
    uint64_t after = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end)
        return refusal(MHD_HTTP_BAD_REQUEST, "'after' is the 'next' of an earlier page");
    return success(export(view, MIN(after, INT64_MAX)));
}

typedef struct {
    const char *method;
    const char *pattern; /* "*" is one segment */
    bool needs_token;
    /* Under CAMPAIGNS_PATH "/NAME" it gets a view of that campaign, and otherwise NULL. */
    Response (*answer)(const Request *request, const View *view);
} Route;

static const Route ROUTES[] = {
    {"GET", CAMPAIGNS_PATH, false, get_campaigns},
    {"GET", CAMPAIGNS_PATH "/*/crashes", true, get_crashes},
    {"GET", CAMPAIGNS_PATH "/*/export/*", true, get_export},
};

static Response answer_for_campaign(const Route *route, const Request *request, const char *name)
{
    Error error;
    View view;
    if (!campaign_name_check(name, &error) || !home_has_campaign(request->folder, name))
        return refusal(MHD_HTTP_NOT_FOUND, "there is no such campaign");
    if (!view_open(&view, request->folder, name, &error))
        return refusal(MHD_HTTP_INTERNAL_SERVER_ERROR, error.message);
    Response response = route->answer(request, &view);
    if (view_close(&view, &error))
        return response;
    json_decref(response.body);
    return refusal(MHD_HTTP_INTERNAL_SERVER_ERROR, error.message);
}

static Response follow(const Route *route, const Request *request)
{
    static const char prefix[] = CAMPAIGNS_PATH "/";
    if (route->needs_token && !request->has_token)
        return refusal(MHD_HTTP_UNAUTHORIZED,
                       "send the campaign folder's http-token as a bearer token");
    if (strncmp(request->path, prefix, strlen(prefix)) != 0)
        return route->answer(request, NULL);
    const char *start = request->path + strlen(prefix);
    char *name = string_copy_part(start, strcspn(start, "/"));
    Response response = answer_for_campaign(route, request, name);
    free(name);
    return response;
}

Response routes_answer(const Request *request)
{
    const char *method = strcmp(request->method, "HEAD") == 0 ? "GET" : request->method;
    bool path_is_known = false;
    for (const Route *route = ROUTES; route < ROUTES + COUNT_OF(ROUTES); route++) {
        if (fnmatch(route->pattern, request->path, FNM_PATHNAME) != 0)
            continue;
        if (strcmp(route->method, method) == 0)
            return follow(route, request);
        path_is_known = true;
    }
    if (path_is_known)
        return refusal(MHD_HTTP_METHOD_NOT_ALLOWED, "this path takes another method");
    return refusal(MHD_HTTP_NOT_FOUND, "there is no such path; try " CAMPAIGNS_PATH);
}
