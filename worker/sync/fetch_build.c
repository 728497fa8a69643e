#include "worker/sync/fetch_build.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/log.h"
#include "common/memory.h"
#include "worker/target/cache.h"
#include "worker/target/paths.h"

/* The pause after an empty chunk, which a master sends while it is busy with other nodes. */
enum { BUSY_MICROSECONDS = 200 * 1000 };

typedef struct {
    Client *client;
    const CampaignOffer *offer;
    SyncOutcome *outcome; /* set if it is the master that fails */
} Errand;

static bool download(const Staging *staging, const void *context, Error *error)
{
    const Errand *errand = context;
    log_line(LOG_PROGRESS, "%s: fetching the build %s from the master", errand->offer->name,
             errand->offer->build);
    Message request = {MESSAGE_FETCH, .fetch = {errand->offer->build}}, reply;
    for (bool more = true; more;) {
        SyncOutcome outcome = client_call(errand->client, &request, MESSAGE_CHUNK, &reply, error);
        if (outcome != SYNC_DONE) {
            *errand->outcome = outcome;
            return false;
        }
        bool ok = chunk_write(&reply.chunk, staging->folder, error);
        request.fetch.place = reply.chunk.next;
        more = reply.chunk.more;
        if (more && !reply.chunk.pieces)
            usleep(BUSY_MICROSECONDS);
        message_free(&reply);
        if (!ok)
            return false;
    }
    return build_is_sound(staging->folder, errand->offer->build, error);
}

static Build *open_cached(const Errand *errand, Error *error)
{
    const char *hash = errand->offer->build;
    Build *build = NULL;
    for (int attempt = 0; !build && attempt < 2; attempt++) {
        char *folder = cache_obtain(SECTION_FETCHED, hash, download, errand, error);
        if (!folder)
            return NULL;
        build = build_open_verified(folder, hash, error);
        if (!build) {
            log_line(LOG_WARNING, "%s", error->message);
            cache_discard(folder);
        }
        free(folder);
    }
    return build;
}

SyncOutcome fetch_build(Client *client, const CampaignOffer *offer, Build **build, Error *error)
{
    SyncOutcome failure = SYNC_REFUSED;
    *build = NULL;
    if (!name_is_valid(offer->build))
        fail(error, "'%s' is no hash", offer->build);
    else if (client_is_local(client))
        *build = build_open_verified(offer->folder, offer->build, error);
    else
        *build = open_cached(&(Errand){client, offer, &failure}, error);
    if (*build)
        return SYNC_DONE;
    fail_within(error, "cannot get the build of campaign '%s'", offer->name);
    return failure;
}

void fetch_keep_fresh(const Build *build)
{
    utimensat(AT_FDCWD, build->folder, NULL, 0);
}
