#include "master/routes.h"

#include <fnmatch.h>
#include <microhttpd.h>

#include "common/containers.h"
#include "master/documents.h"
#include "master/home.h"

#define CAMPAIGNS "/api/v1/campaigns"

static Response refusal(unsigned status, const char *message)
{
    return (Response){status, json_pack("{so}", "error", json_text(message))};
}

static Response document_or_failure(json_t *document, const Error *error)
{
    return document ? (Response){MHD_HTTP_OK, document}
                    : refusal(MHD_HTTP_INTERNAL_SERVER_ERROR, error->message);
}

static Response get_campaigns(const Request *request)
{
    char **names;
    Error error;
    json_t *document = NULL;
    if (home_campaigns(request->folder, &names, &error))
        document = campaigns_document(request->folder, names, &error);
    strings_free(names);
    return document_or_failure(document, &error);
}

static Response get_crashes(const Request *request)
{
    const char *start = request->path + strlen(CAMPAIGNS "/");
    char **names = NULL;
    arrput(names, string_copy_part(start, strcspn(start, "/")));
    Error error;
    Response response =
        campaign_name_check(names[0], &error) && home_has_campaign(request->folder, names[0])
            ? document_or_failure(crashes_document(request->folder, names, false, &error), &error)
            : refusal(MHD_HTTP_NOT_FOUND, "there is no such campaign");
    strings_free(names);
    return response;
}

static const struct {
    const char *method;
    const char *pattern; /* "*" is one segment */
    bool needs_token;
    Response (*answer)(const Request *request);
} ROUTES[] = {
    {"GET", CAMPAIGNS, false, get_campaigns},
    {"GET", CAMPAIGNS "/*/crashes", true, get_crashes},
};

Response routes_answer(const Request *request)
{
    const char *method = strcmp(request->method, "HEAD") == 0 ? "GET" : request->method;
    bool path_is_known = false;
    for (size_t i = 0; i < COUNT_OF(ROUTES); i++) {
        if (fnmatch(ROUTES[i].pattern, request->path, FNM_PATHNAME) != 0)
            continue;
        path_is_known = true;
        if (strcmp(ROUTES[i].method, method) != 0)
            continue;
        if (ROUTES[i].needs_token && !request->has_token)
            return refusal(MHD_HTTP_UNAUTHORIZED,
                           "send the campaign folder's http-token as a bearer token");
        return ROUTES[i].answer(request);
    }
    return path_is_known ? refusal(MHD_HTTP_METHOD_NOT_ALLOWED, "this path takes another method")
                         : refusal(MHD_HTTP_NOT_FOUND, "there is no such path; try " CAMPAIGNS);
}
