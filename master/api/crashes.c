/* The crash list, one crash, and setting its state. */
#include <microhttpd.h>

#include "common/token.h"
#include "master/api/handlers.h"
#include "master/api/http_client.h"
#include "master/api/lists.h"
#include "master/api/markdown.h"
#include "master/api/serialize.h"
#include "master/ingest/crashes.h"
#include "master/workdir.h"

static json_t *crash_document(const View *view, const Bucket *bucket)
{
    json_t *crash = bucket_document(bucket);
    json_object_set_new(crash, "campaign", json_text(view->name));
    return crash;
}

static json_t *read_crash(const View *view, const Listing *listing, const char *key)
{
    (void)listing;
    Bucket *bucket = store_read_bucket(view->store, (uint64_t)strtoll(key, NULL, 10));
    json_t *crash = bucket ? crash_document(view, bucket) : NULL;
    buckets_free(bucket);
    return crash;
}

Response get_crashes(Question *question)
{
    Selection selection = read_selection(question, &CRASH_LISTING);
    FilterValue *all = selection_value(&selection, "all");
    /* To name a hidden class is to ask for it. */
    if (!all->given)
        *all = (FilterValue){true, NULL,
                             crash_class_is_hidden(selection_value(&selection, "class")->number)};
    return success(read_page(question->view, &selection, read_crash));
}

static Response describe_crash(const View *view, const char *id)
{
    uint64_t digits, number;
    bool found = crash_id_parse(id, &digits) &&
                 store_find_bucket(view->store, CRASH_ID_MASK, digits, &number);
    Bucket *bucket = found ? store_read_bucket(view->store, number) : NULL;
    if (!bucket)
        return response_refusal(MHD_HTTP_NOT_FOUND,
                                "there is no such crash; 'specular crashes --all' lists the ids");
    json_t *crash = crash_document(view, bucket);
    char *markdown = crash_markdown(crash);
    json_object_set_new(crash, "markdown", json_text(markdown));
    free(markdown);
    buckets_free(bucket);
    return success(crash);
}

Response get_crash(Question *question)
{
    return describe_crash(question->view, question->subject);
}

static Response mark(Question *question, States *states)
{
    Error error;
    MarkOutcome outcome =
        states_mark(states, question->campaign, question->subject, question->request->body, &error);
    return outcome == MARK_DONE ? answer_from_view(question, get_crash)
                                : response_refusal(outcome, error.message);
}

/* While a master runs, it alone writes to the folder. */
static Response pass_to_master(const Request *request)
{
    char *url = home_master_url(request->folder);
    if (!url)
        return response_refusal(MHD_HTTP_CONFLICT, "another command is writing to the campaign's "
                                                   "folder; try again when it has finished");
    Error error;
    Response response = {0};
    char *path = home_http_token_path(request->folder), *token = token_read(path, &error);
    if (!token || !remote_ask(url, token, request, &response, &error)) {
        fail_within(&error, "cannot tell the master at %s", url);
        response = response_refusal(MHD_HTTP_BAD_GATEWAY, error.message);
    }
    free(token);
    free(path);
    free(url);
    return response;
}

Response post_crash_state(Question *question)
{
    const Request *request = question->request;
    Error error;
    if (!parameters_check(question, &error) || !states_check(request->body, &error))
        return response_refusal(MHD_HTTP_BAD_REQUEST, error.message);
    if (request->states)
        return mark(question, request->states);
    Claim *claim = home_claim(request->folder, &error);
    if (!claim)
        return home_is_served(request->folder, NULL)
                   ? pass_to_master(request)
                   : response_refusal(MHD_HTTP_INTERNAL_SERVER_ERROR, error.message);
    States *states = states_new(request->folder);
    Response response = mark(question, states);
    states_free(states);
    claim_release(claim);
    return response;
}
