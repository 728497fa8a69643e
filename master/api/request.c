#include "master/api/request.h"

#include <ctype.h>
#include <inttypes.h>
#include <microhttpd.h>

#include "common/containers.h"
#include "common/strlist.h"

const char *parameter_text(ApiCall *call, const char *name)
{
    if (!strlist_contain((char **)call->read, name))
        arrput(call->read, name);
    const char *value = json_string_value(json_object_get(call->request->query, name));
    return value && *value ? value : NULL;
}

uint64_t parameter_number(ApiCall *call, const char *name, uint64_t fallback, uint64_t least,
                          uint64_t most)
{
    const char *text = parameter_text(call, name);
    if (!text)
        return fallback;
    char *end;
    uint64_t number = strtoull(text, &end, 10);
    if (isdigit((unsigned char)*text) && !*end && number >= least && number <= most)
        return number;
    call->failed = true;
    fail(&call->error, "'%s' is a whole number from %" PRIu64 " to %" PRIu64, name, least, most);
    return fallback;
}

static void add_list(Buffer *text, const char *const *words, size_t count, const char *last_joint)
{
    for (size_t i = 0; i < count; i++)
        buffer_printf(text, "%s%s", i == 0 ? "" : i + 1 < count ? ", " : last_joint, words[i]);
}

size_t parameter_choice(ApiCall *call, const char *name, const char *const *choices)
{
    const char *text = parameter_text(call, name);
    size_t count = 0;
    for (; choices[count]; count++)
        if (!text || strcmp(text, choices[count]) == 0)
            return count;
    AUTO_BUFFER Buffer list = {0};
    add_list(&list, choices, count, " or ");
    call->failed = true;
    fail(&call->error, "'%s' is %s", name, buffer_string(&list));
    return 0;
}

bool parameter_switch(ApiCall *call, const char *name, bool fallback)
{
    static const char *const choices[] = {"true", "false", NULL};
    return parameter_text(call, name) ? parameter_choice(call, name, choices) == 0 : fallback;
}

bool parameters_check(const ApiCall *call, Error *error)
{
    if (call->failed)
        return fail(error, "%s", call->error.message);
    json_t *query = (json_t *)call->request->query;
    for (void *pair = json_object_iter(query); pair; pair = json_object_iter_next(query, pair)) {
        if (strlist_contain((char **)call->read, json_object_iter_key(pair)))
            continue;
        AUTO_BUFFER Buffer list = {0};
        add_list(&list, call->read, arrlenu(call->read), " and ");
        fail(error, "unknown parameter '%.40s'; this path takes %s", json_object_iter_key(pair),
             list.size > 0 ? list.data : "none");
        return false;
    }
    return true;
}

Paging parameter_paging(ApiCall *call)
{
    uint64_t offset = parameter_number(call, "offset", 0, 0, UINT32_MAX);
    return (Paging){offset, parameter_number(call, "limit", PAGE_ROWS, 1, PAGE_ROWS_MAX)};
}

bool parameter_descending(ApiCall *call, bool fallback)
{
    static const char *const choices[] = {"desc", "asc", NULL};
    return parameter_text(call, "order") ? parameter_choice(call, "order", choices) == 0 : fallback;
}

json_t *page_document(const char *name, json_t *rows, Paging paging, uint64_t total)
{
    uint64_t next = paging.offset + paging.limit;
    return json_pack("{sososo}", name, rows, "total", json_count(total), "next_offset",
                     next < total ? json_count(next) : json_null());
}

Response success(json_t *document)
{
    return (Response){MHD_HTTP_OK, document};
}

Response handle_with_snapshot(ApiCall *call, Handler *handler)
{
    Error error;
    StoreSnapshot snapshot;
    if (!snapshot_open(&snapshot, call->request->folder, call->campaign, &error))
        return response_error(MHD_HTTP_INTERNAL_SERVER_ERROR, error.message);
    call->snapshot = &snapshot;
    Response response = handler(call);
    call->snapshot = NULL;
    if (snapshot_close(&snapshot, &error))
        return response;
    response_free(&response);
    return response_error(MHD_HTTP_INTERNAL_SERVER_ERROR, error.message);
}
