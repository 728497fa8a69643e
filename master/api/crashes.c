/* The crash list, one bug, and what users decide about it. */
#include <microhttpd.h>

#include "common/memory.h"
#include "common/token.h"
#include "master/api/handlers.h"
#include "master/api/http_client.h"
#include "master/api/markdown.h"
#include "master/api/serialize.h"
#include "master/campaign/workdir.h"

/* NULL if it has no reproducer. */
static json_t *crash_document(const StoreSnapshot *snapshot, uint64_t id)
{
    Bug bug = store_read_bug(snapshot->store, id);
    json_t *crash = bug.members ? bug_document(&bug) : NULL;
    if (crash)
        json_object_set_new(crash, "campaign", json_text(snapshot->name));
    bug_free(&bug);
    return crash;
}

static json_t *read_crash(const StoreSnapshot *snapshot, const ListQuery *list_query,
                          const char *key)
{
    (void)list_query;
    return crash_document(snapshot, (uint64_t)strtoll(key, NULL, 10));
}

Response get_crashes(ApiCall *call)
{
    Selection selection = read_selection(call, &CRASH_LIST);
    FilterValue *all = selection_value(&selection, "all");
    /* To name a hidden class is to ask for it. */
    if (!all->given)
        *all = (FilterValue){true, NULL,
                             crash_class_is_hidden(selection_value(&selection, "class")->number)};
    return success(read_page(call->snapshot, &selection, read_crash));
}

Response get_crash(ApiCall *call)
{
    const StoreSnapshot *snapshot = call->snapshot;
    json_t *crash = crash_document(snapshot, store_find_bug(snapshot->store, call->subject));
    if (!crash)
        return response_error(MHD_HTTP_NOT_FOUND,
                              "there is no such crash; 'specular crashes --all' lists the ids");
    AUTO_FREE char *markdown = crash_markdown(crash);
    json_object_set_new(crash, "markdown", json_text(markdown));
    return success(crash);
}

/* The mark points into the body, which may be anything that a client sent, or NULL. */
static bool read_mark(const json_t *body, CrashMark *mark, Error *error)
{
    static const char *const keys[] = {"state", "link", "duplicate_of"};
    *mark =
        (CrashMark){member_text(body, "state"), json_string_value(json_object_get(body, "link")),
                    member_text(body, "duplicate_of")};
    if (!json_is_object(body))
        return fail(error, "send a JSON object such as {\"state\": \"ignored\"}");
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const json_t *value = json_object_get(body, keys[i]);
        if (value && !json_is_string(value) && !json_is_null(value))
            return fail(error, "'%s' must be a string", keys[i]);
    }
    return crash_mark_check(mark, error);
}

static Response save_mark(ApiCall *call, CrashStatus *crash_status, const CrashMark *mark)
{
    Error error;
    MarkOutcome outcome =
        crash_status_mark(crash_status, call->campaign, call->subject, mark, &error);
    return outcome == MARK_DONE ? handle_with_snapshot(call, get_crash)
                                : response_error(outcome, error.message);
}

/* While a master runs, it alone writes to the folder. */
static Response pass_to_master(const Request *request)
{
    AUTO_FREE char *url = workdir_master_url(request->folder);
    if (!url)
        return response_error(MHD_HTTP_CONFLICT, "another command is writing to the campaign's "
                                                 "folder; try again when it has finished");
    Error error;
    Response response = {0};
    AUTO_FREE char *path = workdir_http_token_path(request->folder),
                   *token = token_read(path, &error);
    if (!token || !http_send(url, token, request, &response, &error)) {
        fail_within(&error, "cannot tell the master at %s", url);
        response = response_error(MHD_HTTP_BAD_GATEWAY, error.message);
    }
    return response;
}

static Response post_mark(ApiCall *call, const CrashMark *mark)
{
    const Request *request = call->request;
    Error error;
    if (request->crash_status)
        return save_mark(call, request->crash_status, mark);
    DirLock *dir_lock = workdir_lock(request->folder, &error);
    if (!dir_lock)
        return workdir_is_served(request->folder, NULL)
                   ? pass_to_master(request)
                   : response_error(MHD_HTTP_INTERNAL_SERVER_ERROR, error.message);
    CrashStatus *crash_status = crash_status_new(request->folder);
    Response response = save_mark(call, crash_status, mark);
    crash_status_free(crash_status);
    dir_lock_release(dir_lock);
    return response;
}

Response post_crash_state(ApiCall *call)
{
    Error error;
    CrashMark mark;
    return parameters_check(call, &error) && read_mark(call->request->body, &mark, &error)
               ? post_mark(call, &mark)
               : response_error(MHD_HTTP_BAD_REQUEST, error.message);
}

Response post_crash_join(ApiCall *call)
{
    CrashMark mark = {.duplicate_of = "", .joined = member_text(call->request->body, "id")};
    Error error;
    return parameters_check(call, &error) &&
                   (*mark.joined ||
                    fail(&error, "send the other bug's id, as in {\"id\": \"7273ae65d5\"}"))
               ? post_mark(call, &mark)
               : response_error(MHD_HTTP_BAD_REQUEST, error.message);
}

Response post_crash_split(ApiCall *call)
{
    Error error;
    return parameters_check(call, &error)
               ? post_mark(call, &(CrashMark){.duplicate_of = "", .splits = true})
               : response_error(MHD_HTTP_BAD_REQUEST, error.message);
}

static bool check_bisection(const char *direction, const char *commit, Error *error)
{
    enum { SHA1_DIGITS = 40 };
    size_t digits = strspn(commit, "0123456789abcdef");
    if (strcmp(direction, "introduced") != 0 && strcmp(direction, "fixed") != 0)
        return fail(error, "'direction' must be \"introduced\" or \"fixed\"");
    return (!commit[digits] && (digits == SHA1_DIGITS || digits == COMMIT_DIGITS_MAX)) ||
           fail(error, "'commit' must be a commit's whole hash");
}

Response post_crash_bisection(ApiCall *call)
{
    const json_t *body = call->request->body;
    const char *direction = member_text(body, "direction");
    Bisected bisected = {(char *)member_text(body, "commit"), (char *)member_text(body, "subject")};
    CrashMark mark = {.duplicate_of = "", &bisected, strcmp(direction, "fixed") == 0};
    Error error;
    return parameters_check(call, &error) && check_bisection(direction, bisected.commit, &error)
               ? post_mark(call, &mark)
               : response_error(MHD_HTTP_BAD_REQUEST, error.message);
}
