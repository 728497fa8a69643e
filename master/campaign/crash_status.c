#include "master/campaign/crash_status.h"

#include <curl/curl.h>
#include <pthread.h>

#include "common/containers.h"
#include "common/controls.h"
#include "master/campaign/workdir.h"
#include "master/store/bugs.h"

enum { LINK_SIZE_MAX = 2048 };

const char *const CRASH_STATES[] = {"new", "reported", "fixed", "ignored", "duplicate", NULL};

typedef struct {
    char *key; /* the name */
    Campaign *value;
} NamedCampaign;

struct CrashStatus {
    char *folder;
    pthread_mutex_t lock;
    NamedCampaign *served; /* a hash map */
};

CrashStatus *crash_status_new(const char *folder)
{
    CrashStatus *crash_status = allocate(sizeof *crash_status);
    crash_status->folder = string_copy(folder);
    pthread_mutex_init(&crash_status->lock, NULL);
    sh_new_strdup(crash_status->served);
    return crash_status;
}

void crash_status_free(CrashStatus *crash_status)
{
    if (!crash_status)
        return;
    shfree(crash_status->served);
    pthread_mutex_destroy(&crash_status->lock);
    free(crash_status->folder);
    free(crash_status);
}

void crash_status_serve(CrashStatus *crash_status, const char *name, Campaign *campaign)
{
    pthread_mutex_lock(&crash_status->lock);
    shput(crash_status->served, name, campaign);
    pthread_mutex_unlock(&crash_status->lock);
}

static bool check_name(const char *state, Error *error)
{
    for (const char *const *name = CRASH_STATES; *name; name++)
        if (strcmp(state, *name) == 0)
            return true;
    return fail(error,
                "unknown state '%.40s'; the states are new, reported, fixed, ignored and "
                "duplicate",
                state);
}

/* A link ends up in a web page, where any other scheme could run as a script. */
static bool check_link(const char *link, Error *error)
{
    CURLU *parts = curl_url();
    bool ok = (strncasecmp(link, "https://", strlen("https://")) == 0 ||
               strncasecmp(link, "http://", strlen("http://")) == 0) &&
              strlen(link) <= LINK_SIZE_MAX && !has_controls(text_of(link)) &&
              curl_url_set(parts, CURLUPART_URL, link, 0) == CURLUE_OK;
    curl_url_cleanup(parts);
    return ok || fail(error,
                      "a link is an http:// or https:// URL with a host, of at most %d bytes and "
                      "without spaces",
                      LINK_SIZE_MAX);
}

bool crash_mark_check(const CrashMark *mark, Error *error)
{
    if (!check_name(mark->state, error) ||
        (mark->link && *mark->link && !check_link(mark->link, error)))
        return false;
    bool is_duplicate = strcmp(mark->state, "duplicate") == 0;
    if (is_duplicate && !*mark->duplicate_of)
        return fail(error, "a duplicate needs the id of the crash that it repeats");
    return is_duplicate || !*mark->duplicate_of ||
           fail(error, "only a duplicate names another crash");
}

static bool find(Store *store, const char *id, uint64_t *bug, Error *error)
{
    *bug = store_find_bug(store, id);
    return *bug ||
           fail(error, "there is no crash '%.40s'; 'specular crashes --all' lists the ids", id);
}

static MarkOutcome regroup(Store *store, const char *id, uint64_t bug, const CrashMark *mark,
                           Error *error)
{
    uint64_t other = 0;
    if (mark->joined && !find(store, mark->joined, &other, error))
        return MARK_NO_SUCH_CRASH;
    if (mark->splits)
        store_split_off(store, store_find_bucket(store, id));
    bool ok = mark->splits || store_join_bugs(store, bug, other) ||
              fail(error, "%s and %s have different states or links; mark one as new first", id,
                   mark->joined);
    store_write_bug_counts(store);
    return ok ? MARK_DONE : MARK_CONFLICTS;
}

static MarkOutcome write_mark(Store *store, const char *id, const CrashMark *mark, Error *error)
{
    uint64_t bug = 0, original = 0;
    if (!find(store, id, &bug, error) ||
        (*mark->duplicate_of && !find(store, mark->duplicate_of, &original, error)))
        return MARK_NO_SUCH_CRASH;
    if (mark->joined || mark->splits)
        return regroup(store, id, bug, mark, error);
    if (original && store_leads_to(store, original, bug)) {
        fail(error, "that would make %s a duplicate of itself", id);
        return MARK_MALFORMED;
    }
    if (mark->bisected)
        store_set_bisected(store, bug, mark->is_fix, mark->bisected);
    else
        store_set_state(store, bug, mark->state, mark->link, original);
    return MARK_DONE;
}

static MarkOutcome commit_mark(Store *store, const char *id, const CrashMark *mark, Error *error)
{
    store_begin(store);
    MarkOutcome outcome = write_mark(store, id, mark, error);
    return store_commit(store, error) ? outcome : MARK_FAILED;
}

MarkOutcome crash_status_mark(CrashStatus *crash_status, const char *name, const char *id,
                              const CrashMark *mark, Error *error)
{
    AUTO_FREE char *path = workdir_store_path(crash_status->folder, name);
    pthread_mutex_lock(&crash_status->lock);
    Campaign *campaign = shget(crash_status->served, name);
    Store *store =
        campaign ? campaign_borrow_store(campaign) : store_open(path, STORE_WRITE, error);
    MarkOutcome outcome = store ? commit_mark(store, id, mark, error) : MARK_FAILED;
    if (campaign)
        campaign_return_store(campaign);
    else
        store_close(store);
    pthread_mutex_unlock(&crash_status->lock);
    return outcome;
}
