#include "master/webhook.h"

#include <curl/curl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/containers.h"
#include "common/log.h"
#include "master/store/crashes.h"
#include "master/webhook_message.h"
#include "proto/crash.h"

enum {
    SECOND = 1000 * 1000,
    NAP_MICROSECONDS = 50 * 1000,
    POST_SECONDS = 30,
    RETRY_SECONDS_MAX = 300,
    LAST_TRY_SECONDS = 2,
};

/* Counts as this many failures: the notice is not posted again until the next start. */
static const uint64_t SET_ASIDE = UINT64_MAX;

typedef struct {
    uint64_t key; /* a bucket */
    uint64_t value;
} Failures;

typedef enum { TAKEN, TRY_AGAIN, BAD_NOTICE, BAD_URL } Answer;

struct WebhookSender {
    char *url;
    char *name;
    Campaign *campaign;
    Failures *failures; /* a hash map */
    pthread_t thread;
    _Atomic uint64_t give_up_at; /* 0 until it is stopped */
};

bool webhook_check_url(const char *url, Error *error)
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

/* The oldest of those that have failed least, so that one which always fails blocks no other. */
static uint64_t choose_notice(WebhookSender *notifier, Store *store)
{
    uint64_t *buckets = store_notices(store), chosen = 0, fewest = SET_ASIDE;
    array_each (bucket, buckets) {
        uint64_t failures = hmget(notifier->failures, *bucket);
        if (failures < fewest) {
            chosen = *bucket;
            fewest = failures;
        }
    }
    arrfree(buckets);
    return chosen;
}

/* The bucket is 0 if nothing is waiting, and the body stays empty if its crash cannot be read. */
static bool read_notice(WebhookSender *notifier, uint64_t *bucket, Buffer *body, Error *error)
{
    CrashRecord crash;
    Store *store = campaign_borrow_store(notifier->campaign);
    store_begin(store);
    *bucket = choose_notice(notifier, store);
    if (*bucket && store_find_sample(store, *bucket, &crash)) {
        webhook_write_body(notifier->url, notifier->name, &crash, body);
        crash_record_free(&crash);
    }
    bool ok = store_commit(store, error);
    campaign_return_store(notifier->campaign);
    return ok;
}

static bool remove_notice(WebhookSender *notifier, uint64_t bucket, Error *error)
{
    (void)hmdel(notifier->failures, bucket);
    Store *store = campaign_borrow_store(notifier->campaign);
    store_begin(store);
    store_remove_notice(store, bucket);
    bool ok = store_commit(store, error);
    campaign_return_store(notifier->campaign);
    return ok;
}

static bool has_given_up(const WebhookSender *notifier)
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

static Answer answer_of(long status)
{
    enum { STATUS_GROUP = 100, SUCCESS_GROUP = 2, SERVER_ERROR_GROUP = 5 };
    enum { BAD_REQUEST = 400, TIMEOUT = 408, TOO_LARGE = 413, UNPROCESSABLE = 422, TOO_MANY = 429 };
    if (status / STATUS_GROUP == SUCCESS_GROUP)
        return TAKEN;
    if (status / STATUS_GROUP == SERVER_ERROR_GROUP || status == TIMEOUT || status == TOO_MANY)
        return TRY_AGAIN;
    if (status == BAD_REQUEST || status == TOO_LARGE || status == UNPROCESSABLE)
        return BAD_NOTICE;
    return BAD_URL;
}

/* Unless the notice is taken, the error says why. */
static Answer post(WebhookSender *notifier, const Buffer *body, Error *error)
{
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
    if (code != CURLE_OK) {
        fail(error, "%s", has_given_up(notifier) ? "it is slow" : curl_easy_strerror(code));
        return TRY_AGAIN;
    }
    fail(error, "HTTP status %ld", status);
    return answer_of(status);
}

/* Fails if it is time for a pause. */
static bool deliver(WebhookSender *notifier, uint64_t bucket, const Buffer *body, Error *error)
{
    Answer answer = post(notifier, body, error);
    if (answer == BAD_NOTICE || answer == BAD_URL)
        log_line(LOG_WARNING, "%s: the webhook refused crash %s (%s); %s", notifier->name,
                 crash_id(bucket).text, error->message,
                 answer == BAD_URL ? "check its URL, and start again to send the notice"
                                   : "the notice is not sent again");
    if (answer == TAKEN || answer == BAD_NOTICE)
        return remove_notice(notifier, bucket, error);
    uint64_t failures = answer == BAD_URL ? SET_ASIDE : hmget(notifier->failures, bucket) + 1;
    hmput(notifier->failures, bucket, failures);
    return answer != TRY_AGAIN;
}

static bool send_all(WebhookSender *notifier, bool *has_sent, Error *error)
{
    while (!has_given_up(notifier)) {
        uint64_t bucket;
        Buffer body = {0};
        bool ok = read_notice(notifier, &bucket, &body, error);
        if (ok && body.size > 0)
            ok = deliver(notifier, bucket, &body, error);
        else if (ok && bucket)
            hmput(notifier->failures, bucket, SET_ASIDE);
        buffer_free(&body);
        if (!ok || !bucket)
            return ok;
        *has_sent = true;
    }
    return true;
}

static void *run_thread(void *argument)
{
    WebhookSender *notifier = argument;
    bool was_failing = false;
    for (uint64_t pause = 1;;) {
        Error error;
        bool is_last = notifier->give_up_at > 0, has_sent = false;
        bool ok = send_all(notifier, &has_sent, &error);
        if (!ok && !was_failing)
            log_line(LOG_WARNING, "%s: cannot post to the webhook: %s; the notices are kept",
                     notifier->name, error.message);
        if (is_last)
            return NULL;
        was_failing = !ok;
        pause = ok || has_sent ? 1 : MIN(2 * pause, RETRY_SECONDS_MAX);
        uint64_t due = clock_microseconds() + pause * SECOND;
        while (notifier->give_up_at == 0 && clock_microseconds() < due)
            usleep(NAP_MICROSECONDS);
    }
}

static void webhook_free(WebhookSender *notifier)
{
    hmfree(notifier->failures);
    free(notifier->url);
    free(notifier->name);
    free(notifier);
}

WebhookSender *webhook_start(const char *url, const char *name, Campaign *campaign, Error *error)
{
    Store *store = campaign_borrow_store(campaign);
    store_begin(store);
    store_queue_notices(store);
    bool ok = store_commit(store, error);
    campaign_return_store(campaign);
    if (!ok)
        return NULL;
    WebhookSender *notifier = allocate(sizeof *notifier);
    *notifier = (WebhookSender){string_copy(url), string_copy(name), campaign};
    int result = pthread_create(&notifier->thread, NULL, run_thread, notifier);
    if (result == 0)
        return notifier;
    fail(error, "cannot start a thread: %s", strerror(result));
    webhook_free(notifier);
    return NULL;
}

void webhook_stop(WebhookSender *notifier)
{
    notifier->give_up_at = clock_microseconds() + (uint64_t)LAST_TRY_SECONDS * SECOND;
    pthread_join(notifier->thread, NULL);
    webhook_free(notifier);
}
