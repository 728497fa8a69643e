#include "master/webhook.h"

#include <curl/curl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/containers.h"
#include "common/log.h"
#include "master/api/http_client.h"
#include "master/store/crashes.h"
#include "master/webhook_message.h"
#include "proto/crash.h"

enum {
    POLL_MICROSECONDS = 50 * 1000,
    POST_SECONDS = 30,
    RETRY_SECONDS_MAX = 300,
    LAST_TRY_SECONDS = 2,
};

/* Counts as this many failures: the notification is not posted again until the next start. */
static const uint64_t SET_ASIDE = UINT64_MAX;

typedef struct {
    uint64_t key; /* a bucket */
    uint64_t value;
} Failures;

typedef enum { POSTED, TRY_AGAIN, REFUSED } PostResult;

struct WebhookSender {
    const char *url, *name;
    Campaign *campaign;
    Failures *failures; /* a hash map */
    pthread_t thread;
    _Atomic uint64_t give_up_at; /* 0 until it is stopped */
};

bool webhook_check_url(const char *url, Error *error)
{
    AUTO_FREE char *scheme = url_part(url, CURLUPART_SCHEME, 0);
    return (scheme && (strcmp(scheme, "http") == 0 || strcmp(scheme, "https") == 0)) ||
           fail(error, "--notify takes a webhook's URL, starting with http:// or https://");
}

/* The oldest of those whose crash has failed least, so that one which always fails blocks no other
 * crash's, and a crash's own notices stay in order. */
static Notice choose_next(WebhookSender *sender, Store *store)
{
    AUTO_ARRAY Notice *notices = store_read_webhook_queue(store);
    Notice chosen = {0};
    uint64_t fewest = SET_ASIDE;
    array_each (notice, notices) {
        uint64_t failures = hmget(sender->failures, notice->bucket);
        if (failures < fewest) {
            chosen = *notice;
            fewest = failures;
        }
    }
    return chosen;
}

/* The id is 0 if nothing is waiting, and the body stays empty if the crash cannot be read. */
static bool read_next(WebhookSender *sender, Notice *notice, Buffer *body, Error *error)
{
    Store *store = campaign_begin(sender->campaign);
    *notice = choose_next(sender, store);
    Bug bug = notice->id ? store_read_bug(store, store_bug_of(store, notice->bucket)) : (Bug){0};
    if (bug.members)
        webhook_write_body(sender->url, sender->name, notice, &bug, body);
    bug_free(&bug);
    return campaign_end(sender->campaign, error);
}

static bool dequeue(WebhookSender *sender, const Notice *notice, Error *error)
{
    (void)hmdel(sender->failures, notice->bucket);
    store_dequeue_webhook(campaign_begin(sender->campaign), notice->id);
    return campaign_end(sender->campaign, error);
}

static bool has_given_up(const WebhookSender *sender)
{
    return sender->give_up_at > 0 && clock_microseconds() >= sender->give_up_at;
}

static int watch_transfer(void *sender, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                          curl_off_t sent)
{
    (void)to_get, (void)got, (void)to_send, (void)sent;
    return has_given_up(sender);
}

static size_t discard(const char *bytes, size_t size, size_t count, void *context)
{
    (void)bytes, (void)context;
    return size * count;
}

static PostResult result_of(long status)
{
    enum { STATUS_GROUP = 100, SUCCESS_GROUP = 2, SERVER_ERROR_GROUP = 5 };
    enum { TIMEOUT = 408, TOO_MANY = 429 };
    if (status / STATUS_GROUP == SUCCESS_GROUP)
        return POSTED;
    if (status / STATUS_GROUP == SERVER_ERROR_GROUP || status == TIMEOUT || status == TOO_MANY)
        return TRY_AGAIN;
    return REFUSED;
}

/* Unless the notification is posted, the error says why. */
static PostResult post(WebhookSender *sender, const Buffer *body, Error *error)
{
    CURL *curl = curl_easy_init();
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    long status = 0;
    curl_easy_setopt(curl, CURLOPT_URL, sender->url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "specular");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body->data);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)POST_SECONDS);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, watch_transfer);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, sender);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
    if (code != CURLE_OK) {
        fail(error, "%s", has_given_up(sender) ? "it is slow" : curl_easy_strerror(code));
        return TRY_AGAIN;
    }
    fail(error, "HTTP status %ld", status);
    return result_of(status);
}

/* Fails if it is time for a pause. */
static bool deliver(WebhookSender *sender, const Notice *notice, const Buffer *body, Error *error)
{
    uint64_t bucket = notice->bucket;
    PostResult result = post(sender, body, error);
    if (result == POSTED)
        return dequeue(sender, notice, error);
    if (result == REFUSED)
        log_line(LOG_WARNING,
                 "%s: the webhook refused crash %s (%s); check its URL, and start again to send "
                 "the notice",
                 sender->name, crash_id(bucket).text, error->message);
    uint64_t failures = result == REFUSED ? SET_ASIDE : hmget(sender->failures, bucket) + 1;
    hmput(sender->failures, bucket, failures);
    return result != TRY_AGAIN;
}

static bool send_all(WebhookSender *sender, bool *has_sent, Error *error)
{
    while (!has_given_up(sender)) {
        Notice notice;
        AUTO_BUFFER Buffer body = {0};
        bool ok = read_next(sender, &notice, &body, error);
        if (ok && body.size > 0)
            ok = deliver(sender, &notice, &body, error);
        else if (ok && notice.id)
            hmput(sender->failures, notice.bucket, SET_ASIDE);
        if (!ok || !notice.id)
            return ok;
        *has_sent = true;
    }
    return true;
}

static void *run_thread(void *argument)
{
    WebhookSender *sender = argument;
    bool was_failing = false;
    for (uint64_t pause = 1;;) {
        Error error;
        bool is_last = sender->give_up_at > 0, has_sent = false;
        bool ok = send_all(sender, &has_sent, &error);
        if (!ok && !was_failing)
            log_line(LOG_WARNING, "%s: cannot post to the webhook: %s; the notices are kept",
                     sender->name, error.message);
        if (is_last)
            return NULL;
        was_failing = !ok;
        pause = ok || has_sent ? 1 : MIN(2 * pause, RETRY_SECONDS_MAX);
        uint64_t due = clock_microseconds() + pause * ONE_SECOND;
        while (sender->give_up_at == 0 && clock_microseconds() < due)
            usleep(POLL_MICROSECONDS);
    }
}

WebhookSender *webhook_start(const char *url, const char *name, Campaign *campaign, Error *error)
{
    store_start_webhook_queue(campaign_begin(campaign));
    if (!campaign_end(campaign, error))
        return NULL;
    WebhookSender *sender = allocate(sizeof *sender);
    *sender = (WebhookSender){url, name, campaign};
    int result = pthread_create(&sender->thread, NULL, run_thread, sender);
    if (result == 0)
        return sender;
    fail(error, "cannot start a thread: %s", strerror(result));
    free(sender);
    return NULL;
}

void webhook_stop(WebhookSender *sender)
{
    sender->give_up_at = clock_microseconds() + (uint64_t)LAST_TRY_SECONDS * ONE_SECOND;
    pthread_join(sender->thread, NULL);
    hmfree(sender->failures);
    free(sender);
}
