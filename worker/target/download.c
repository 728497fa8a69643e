#include "worker/target/download.h"

#include <curl/curl.h>
#include <stdio.h>

#include "common/buffer.h"
#include "common/clock.h"
#include "common/log.h"

enum {
    CONNECT_SECONDS = 20,
    STALL_SECONDS = 60,
    REDIRECTS_MAX = 10,
    REPORT_SECONDS = 3,
};
static const double MEGABYTE = 1e6;
static const curl_off_t DOWNLOAD_SIZE_MAX = (curl_off_t)8 << 30;

typedef struct {
    const atomic_bool *cancelled;
    double reported_at;
} Transfer;

static int report_progress(void *context, curl_off_t total, curl_off_t done, curl_off_t to_send,
                           curl_off_t sent)
{
    (void)to_send, (void)sent;
    Transfer *transfer = context;
    if (done > 0 && clock_seconds() - transfer->reported_at >= REPORT_SECONDS) {
        transfer->reported_at = clock_seconds();
        if (total > 0)
            log_line(LOG_PROGRESS, "downloaded %.1f of %.1f MB", (double)done / MEGABYTE,
                     (double)total / MEGABYTE);
        else
            log_line(LOG_PROGRESS, "downloaded %.1f MB", (double)done / MEGABYTE);
    }
    return done > DOWNLOAD_SIZE_MAX || *transfer->cancelled;
}

static bool save(const char *url, FILE *file, const atomic_bool *cancelled, Error *error)
{
    CURL *curl = curl_easy_init();
    if (!curl)
        return fail(error, "cannot start libcurl");
    char reason[CURL_ERROR_SIZE] = "";
    Transfer transfer = {cancelled, clock_seconds()};
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https,ftp,file");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "specular");
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, file);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)REDIRECTS_MAX);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, report_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_cleanup(curl);
    return code == CURLE_OK || fail(error, "%s", *reason ? reason : curl_easy_strerror(code));
}

bool download(const char *url, const char *path, const atomic_bool *cancelled, Error *error)
{
    FILE *file = fopen(path, "wbe");
    if (!file)
        return fail_errno(error, "cannot write %s", path);
    log_line(LOG_PROGRESS, "downloading %s", url);
    bool ok = save(url, file, cancelled, error);
    if (fclose(file) != 0 && ok)
        return fail_errno(error, "cannot write %s", path);
    return ok;
}
