/* The crash list, one crash, and setting its state. */
#include <microhttpd.h>

#include "master/api/answers.h"
#include "master/api/documents.h"
#include "master/api/lists.h"
#include "master/api/markdown.h"
#include "master/buckets.h"
#include "master/home.h"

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

static unsigned mark(const Question *question, Error *error)
{
    const Request *request = question->request;
    if (!parameters_check(question, error) || !states_check(request->body, error))
        return MHD_HTTP_BAD_REQUEST;
    if (request->states)
        return states_mark(request->states, question->campaign, question->subject, request->body,
                           error);
    Claim *claim = home_claim(request->folder, error);
    if (!claim)
        return MHD_HTTP_CONFLICT;
    States *states = states_new(request->folder);
    MarkOutcome outcome =
        states_mark(states, question->campaign, question->subject, request->body, error);
    states_free(states);
    claim_release(claim);
    return outcome;
}

Response post_crash_state(Question *question)
{
    Error error;
    unsigned status = mark(question, &error);
    if (status != MHD_HTTP_OK)
        return response_refusal(status, error.message);
    return answer_from_view(question, get_crash);
}
