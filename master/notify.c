#include "master/notify.h"

#include <curl/curl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"
#include "master/api/json.h"
#include "master/buckets.h"
#include "master/store/crashes.h"
#include "master/store/notices.h"

enum {
    SECOND = 1000 * 1000,
    NAP_MICROSECONDS = 50 * 1000,
    POST_SECONDS = 30,
    RETRY_SECONDS_MAX = 300,
    LAST_TRY_SECONDS = 2,
};

struct Notifier {
    char *url;
    char *name;
    Campaign *campaign;
    pthread_t thread;
    _Atomic uint64_t give_up_at; /* 0 until it is stopped */
};

bool notify_check_url(const char *url, Error *error)
{
    CURLU *parts = curl_url();
    char *scheme = NULL;
    bool ok = curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK &&
              curl_url_get(parts, CURLUPART_SCHEME, &scheme, 0) == CURLUE_OK &&
              (strcmp(scheme, "http") == 0 || strcmp(scheme, "https") == 0);
    curl_free(scheme);
    curl_url_cleanup(parts);
    return ok || fail(error, "--notify takes a webhook's URL, starting with http:// or https://");
}

/* Chat services show "text". */
static void write_notice(const Notifier *notifier, const CrashRecord *crash, Buffer *body)
{
    CrashId id = crash_id(crash->bucket);
    char *title = crash_title(crash);
    char *text = string_format("%s: new crash %s: %s", notifier->name, id.text, title);
    json_t *notice = json_members((const JsonMember[]){
        {"campaign", json_text(notifier->name)},
        {"id", json_text(id.text)},
        {"title", json_text(title)},
        {"class", json_text(crash_class_name(crash->class))},
        {"text", json_text(text)},
        {0},
    });
    json_print(notice, body);
    json_decref(notice);
    free(text);
    free(title);
}

/* Leaves the body empty if nothing is waiting. */
static bool read_notice(Notifier *notifier, uint64_t *bucket, Buffer *body, Error *error)
{
    CrashRecord crash;
    Store *store = campaign_borrow_store(notifier->campaign);
    store_begin(store);
    *bucket = store_next_notice(store);
    if (*bucket && store_find_sample(store, *bucket, &crash)) {
        write_notice(notifier, &crash, body);
        crash_record_free(&crash);
    }
    bool ok = store_commit(store, error);
    campaign_return_store(notifier->campaign);
    return ok;
}

static bool remove_notice(Notifier *notifier, uint64_t bucket, Error *error)
{
    Store *store = campaign_borrow_store(notifier->campaign);
    store_begin(store);
    store_remove_notice(store, bucket);
    bool ok = store_commit(store, error);
    campaign_return_store(notifier->campaign);
    return ok;
}

static bool has_given_up(const Notifier *notifier)
{
    return notifier->give_up_at > 0 && clock_microseconds() >= notifier->give_up_at;
}

static int watch_transfer(void *notifier, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                          curl_off_t sent)
{
    (void)to_get, (void)got, (void)to_send, (void)sent;
    return has_given_up(notifier);
}

static size_t discard(const char *bytes, size_t size, size_t count, void *context)
{
    (void)bytes, (void)context;
    return size * count;
}

static bool post(Notifier *notifier, const Buffer *body, Error *error)
{
    enum { STATUS_GROUP = 100, SUCCESS_GROUP = 2 };
    CURL *curl = curl_easy_init();
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    long status = 0;
    curl_easy_setopt(curl, CURLOPT_URL, notifier->url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "specular");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body->data);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)POST_SECONDS);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, watch_transfer);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, notifier);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
    if (code != CURLE_OK)
        return fail(error, "%s", has_given_up(notifier) ? "it is slow" : curl_easy_strerror(code));
    return status / STATUS_GROUP == SUCCESS_GROUP || fail(error, "HTTP status %ld", status);
}

static bool send_all(Notifier *notifier, Error *error)
{
    while (!has_given_up(notifier)) {
        uint64_t bucket;
        Buffer body = {0};
        bool ok = read_notice(notifier, &bucket, &body, error);
        bool is_waiting = body.size > 0;
        if (ok && is_waiting)
            ok = post(notifier, &body, error) && remove_notice(notifier, bucket, error);
        buffer_free(&body);
        if (!ok || !is_waiting)
            return ok;
    }
    return true;
}

static void *run_thread(void *argument)
{
    Notifier *notifier = argument;
    bool was_failing = false;
    for (uint64_t pause = 1;;) {
        Error error;
        bool is_last = notifier->give_up_at > 0;
        bool ok = send_all(notifier, &error);
        if (!ok && !was_failing)
            log_line(LOG_WARNING, "%s: cannot post to the webhook: %s; the notices are kept",
                     notifier->name, error.message);
        if (is_last)
            return NULL;
        was_failing = !ok;
        pause = ok ? 1 : MIN(2 * pause, RETRY_SECONDS_MAX);
        uint64_t due = clock_microseconds() + pause * SECOND;
        while (notifier->give_up_at == 0 && clock_microseconds() < due)
            usleep(NAP_MICROSECONDS);
    }
}

static void notifier_free(Notifier *notifier)
{
    free(notifier->url);
    free(notifier->name);
    free(notifier);
}

Notifier *notifier_start(const char *url, const char *name, Campaign *campaign, Error *error)
{
    Store *store = campaign_borrow_store(campaign);
    store_begin(store);
    store_queue_notices(store);
    bool ok = store_commit(store, error);
    campaign_return_store(campaign);
    if (!ok)
        return NULL;
    Notifier *notifier = allocate(sizeof *notifier);
    *notifier = (Notifier){string_copy(url), string_copy(name), campaign};
    int result = pthread_create(&notifier->thread, NULL, run_thread, notifier);
    if (result == 0)
        return notifier;
    fail(error, "cannot start a thread: %s", strerror(result));
    notifier_free(notifier);
    return NULL;
}

void notifier_stop(Notifier *notifier)
{
    notifier->give_up_at = clock_microseconds() + (uint64_t)LAST_TRY_SECONDS * SECOND;
    pthread_join(notifier->thread, NULL);
    notifier_free(notifier);
}
