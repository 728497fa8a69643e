#include "master/api/routes.h"

#include <fnmatch.h>
#include <microhttpd.h>

#include "common/containers.h"
#include "master/api/assets.h"
#include "master/api/exports.h"
#include "master/api/handlers.h"
#include "master/campaign/workdir.h"

Response response_error(unsigned status, const char *message)
{
    return (Response){status, json_pack("{so}", "error", json_text(message))};
}

void response_free(Response *response)
{
    json_decref(response->body);
    buffer_free(&response->bytes);
    *response = (Response){0};
}

static Response get_health(ApiCall *call)
{
    (void)call;
    return success(json_pack("{ss}", "status", "ok"));
}

static Response get_export(ApiCall *call)
{
    uint64_t after = parameter_number(call, "after", 0, 0, INT64_MAX);
    Exporter *export = exporter_named(call->subject);
    return export ? success(export(call->snapshot, after))
                  : response_error(MHD_HTTP_NOT_FOUND,
                                   "the exports are corpus, crashes and knowledge");
}

typedef enum {
    FOR_ANYONE,
    FOR_THIS_MACHINE, /* from elsewhere it needs the token */
    FOR_THE_TOKEN,
} Audience;

typedef struct {
    const char *method;
    const char *pattern; /* "*" is one segment; a last "**" is all the rest */
    Audience audience;
    Handler *handler;
    const ListQuery *list_query; /* for a handler that serves any list */
} Route;

#define CAMPAIGN CAMPAIGNS_PATH "/*"

/* What is known of attributes needs the token as well, since it tells which of them crash. */
static const Route ROUTES[] = {
    {"GET", "/healthz", FOR_ANYONE, get_health},
    {"GET", "/metrics", FOR_THIS_MACHINE, get_metrics},
    {"POST", API_PATH "/codes", FOR_THE_TOKEN, post_code},
    {"POST", API_PATH "/session", FOR_ANYONE, post_session},
    {"DELETE", API_PATH "/session", FOR_THE_TOKEN, delete_session},
    {"GET", CAMPAIGNS_PATH, FOR_THIS_MACHINE, get_campaigns},
    {"GET", CAMPAIGN, FOR_THIS_MACHINE, get_campaign},
    {"GET", CAMPAIGN "/timeline", FOR_THIS_MACHINE, get_timeline},
    {"GET", CAMPAIGN "/workers", FOR_THIS_MACHINE, get_workers, &WORKER_LIST},
    {"GET", CAMPAIGN "/mutators", FOR_THIS_MACHINE, get_list, &MUTATOR_LIST},
    {"GET", CAMPAIGN "/coverage", FOR_THIS_MACHINE, get_covered_files},
    {"GET", CAMPAIGN "/coverage/functions", FOR_THIS_MACHINE, get_covered_functions},
    {"GET", CAMPAIGN "/coverage/changes", FOR_THE_TOKEN, get_changes},
    {"GET", CAMPAIGN "/coverage/lcov", FOR_THIS_MACHINE, get_lcov},
    {"GET", CAMPAIGN "/types", FOR_THIS_MACHINE, get_list, &TYPE_LIST},
    {"GET", CAMPAIGN "/types/**", FOR_THIS_MACHINE, get_type},
    {"GET", CAMPAIGN "/attributes", FOR_THE_TOKEN, get_list, &ATTRIBUTE_LIST},
    {"GET", CAMPAIGN "/signatures", FOR_THE_TOKEN, get_list, &SIGNATURE_LIST},
    {"GET", CAMPAIGN "/hints", FOR_THE_TOKEN, get_list, &HINT_LIST},
    {"GET", CAMPAIGN "/corpus", FOR_THE_TOKEN, get_corpus},
    {"GET", CAMPAIGN "/corpus/*", FOR_THE_TOKEN, get_program},
    {"GET", CAMPAIGN "/crashes", FOR_THE_TOKEN, get_crashes},
    {"GET", CAMPAIGN "/crashes/*", FOR_THE_TOKEN, get_crash},
    {"POST", CAMPAIGN "/crashes/*/state", FOR_THE_TOKEN, post_crash_state},
    {"POST", CAMPAIGN "/crashes/*/join", FOR_THE_TOKEN, post_crash_join},
    {"POST", CAMPAIGN "/crashes/*/split", FOR_THE_TOKEN, post_crash_split},
    {"POST", CAMPAIGN "/crashes/*/bisection", FOR_THE_TOKEN, post_crash_bisection},
    {"GET", CAMPAIGN "/export/*", FOR_THE_TOKEN, get_export},
};

static bool takes_the_rest(const Route *route)
{
    return strstr(route->pattern, "**");
}

static const char *after_segment(const char *path)
{
    const char *slash = strchr(path, '/');
    return slash ? slash + 1 : "";
}

/* `rest` is NAME, NAME/PART or NAME/PART/SUBJECT and perhaps more. */
static Response handle_for_campaign(const Route *route, ApiCall *call, const char *rest)
{
    const char *start = after_segment(after_segment(rest));
    AUTO_FREE char *name = string_copy_part(rest, strcspn(rest, "/"));
    AUTO_FREE char *subject =
        string_copy_part(start, strcspn(start, takes_the_rest(route) ? "" : "/"));
    call->campaign = name;
    call->subject = subject;
    Error error;
    if (!campaign_name_check(name, &error) || !workdir_has_campaign(call->request->folder, name))
        return response_error(MHD_HTTP_NOT_FOUND, "there is no such campaign");
    if (strcmp(route->method, "GET") == 0)
        return handle_with_snapshot(call, route->handler);
    return route->handler(call);
}

static Response follow(const Route *route, const Request *request)
{
    static const char prefix[] = CAMPAIGNS_PATH "/";
    if (!request->has_token &&
        route->audience >= (request->is_exposed ? FOR_THIS_MACHINE : FOR_THE_TOKEN))
        return response_error(MHD_HTTP_UNAUTHORIZED,
                              "send the campaign folder's http-token as a bearer token");
    ApiCall call = {request, route->list_query};
    Response response = strncmp(request->path, prefix, strlen(prefix)) == 0
                            ? handle_for_campaign(route, &call, request->path + strlen(prefix))
                            : route->handler(&call);
    Error error;
    if (response.status == MHD_HTTP_OK && !parameters_check(&call, &error)) {
        response_free(&response);
        response = response_error(MHD_HTTP_BAD_REQUEST, error.message);
    }
    arrfree(call.read);
    strings_free(call.strings);
    return response;
}

static const Asset *find_asset(const char *path)
{
    const char *name = strcmp(path, "/") == 0                        ? "index.html"
                       : strcmp(path, API_PATH "/openapi.json") == 0 ? "openapi.json"
                                                                     : path + (*path == '/');
    for (const Asset *asset = ASSETS; asset->name; asset++)
        if (strcmp(asset->name, name) == 0)
            return asset;
    return NULL;
}

static Response send_asset(const Asset *asset)
{
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".json", "application/json"},
        {".svg", "image/svg+xml"},
    };
    Response response = {MHD_HTTP_OK, .type = "application/octet-stream"};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(strrchr(asset->name, '.'), types[i][0]) == 0)
            response.type = types[i][1];
    buffer_add(&response.bytes, asset->bytes, asset->size);
    return response;
}

Response routes_dispatch(const Request *request)
{
    const char *method = strcmp(request->method, "HEAD") == 0 ? "GET" : request->method;
    const Asset *asset = find_asset(request->path);
    if (asset && strcmp(method, "GET") == 0)
        return send_asset(asset);
    bool path_is_known = asset;
    for (const Route *route = ROUTES; route < ROUTES + COUNT_OF(ROUTES); route++) {
        int flags = FNM_PATHNAME | (takes_the_rest(route) ? FNM_LEADING_DIR : 0);
        if (fnmatch(route->pattern, request->path, flags) != 0)
            continue;
        if (strcmp(route->method, method) == 0)
            return follow(route, request);
        path_is_known = true;
    }
    if (path_is_known)
        return response_error(MHD_HTTP_METHOD_NOT_ALLOWED, "this path takes another method");
    return response_error(MHD_HTTP_NOT_FOUND,
                          "there is no such path; " API_PATH "/openapi.json lists them");
}
