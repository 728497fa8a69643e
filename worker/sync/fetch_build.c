#include "worker/sync/fetch_build.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "common/log.h"
#include "worker/target/cache.h"
#include "worker/target/paths.h"

/* The pause after an empty chunk, which a master sends while it is busy with other nodes. */
enum { BUSY_MICROSECONDS = 200 * 1000 };
/* Of one campaign. Other workers with this cache may not have left the last but one yet. */
enum { BUILDS_KEPT = 3 };

typedef struct {
    Client *client;
    const char *campaign;
    Fetch fetch;
    SyncOutcome *failure; /* set if it is the master that fails */
    const Build *build;   /* these two are for a variant */
    VariantId variant;
} Download;

static bool download(const Download *wanted, const Staging *staging, Error *error)
{
    Message request = {MESSAGE_FETCH, .fetch = wanted->fetch}, reply;
    for (bool more = true; more;) {
        if (*staging->cancelled)
            return fail(error, "the worker is stopping");
        SyncOutcome outcome = client_call(wanted->client, &request, MESSAGE_CHUNK, &reply, error);
        if (outcome != SYNC_DONE) {
            *wanted->failure = outcome;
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
    return true;
}

static bool download_build(const Staging *staging, const void *context, Error *error)
{
    const Download *wanted = context;
    log_line(LOG_PROGRESS, "%s: fetching the build %s from the master", wanted->campaign,
             wanted->fetch.build);
    return download(wanted, staging, error) &&
           build_is_sound(staging->folder, wanted->fetch.build, error);
}

static Build *open_cached(const Download *wanted, Error *error)
{
    const char *hash = wanted->fetch.build;
    Build *build = NULL;
    for (int attempt = 0; !build && attempt < 2; attempt++) {
        AUTO_FREE char *folder = cache_obtain(SECTION_FETCHED, hash, download_build, wanted, error);
        if (!folder)
            return NULL;
        build = build_open_verified(folder, hash, error);
        if (!build) {
            log_line(LOG_WARNING, "%s", error->message);
            cache_discard(folder);
        }
    }
    return build;
}

static void remove_if_unused(const char *uses, const char *fetched, const char *hash)
{
    AUTO_FREE char *pattern = string_format("/*/%s", hash);
    AUTO_STRINGS char **users = paths_like(uses, pattern);
    AUTO_FREE char *entry = string_format("%s/%s", fetched, hash);
    if (!users)
        cache_discard(entry);
}

/* A campaign that follows a branch would fill the cache with builds. So uses/CAMPAIGN/ has an empty
 * file for each of its latest, and a build goes when the last such file does. */
static void note_use(const CampaignOffer *offer, const Build *build)
{
    Error ignored;
    AUTO_FREE char *uses = paths_cache("uses", &ignored);
    AUTO_FREE char *own = uses ? string_format("%s/%016" PRIx64, uses, offer->identity) : NULL;
    AUTO_FREE char *mark = own ? string_format("%s/%s", own, offer->build) : NULL;
    if (!mark || !folder_make(own, &ignored) || !file_write(mark, "", 0, 0644, &ignored))
        return;
    AUTO_FREE char *fetched = string_copy(build->folder);
    *strrchr(fetched, '/') = '\0';
    AUTO_STRINGS char **marks = paths_like(own, "/????????????????");
    paths_sort_newest_first(marks);
    for (size_t i = BUILDS_KEPT; i < arrlenu(marks); i++)
        if (strcmp(marks[i], mark) != 0 && unlink(marks[i]) == 0)
            remove_if_unused(uses, fetched, basename(marks[i]));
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
        *build = open_cached(&(Download){client, offer->name, {offer->build}, &failure}, error);
    if (*build && !client_is_local(client))
        note_use(offer, *build);
    if (*build)
        return SYNC_DONE;
    fail_within(error, "cannot get the build of campaign '%s'", offer->name);
    return failure;
}

SyncOutcome fetch_references(Client *client, const char *campaign, Build *build, Error *error)
{
    array_each (offer, client_hello_reply(client)->references) {
        Build *reference;
        if (strcmp(offer->name, campaign) != 0 || arrlen(build->references) == REFERENCES_MAX)
            continue;
        SyncOutcome outcome = fetch_build(client, offer, &reference, error);
        if (outcome != SYNC_DONE)
            return outcome;
        arrput(build->references, reference);
    }
    return SYNC_DONE;
}

/* Another worker with this cache may have got it while this one waited. */
static bool download_variant(const Staging *staging, const void *context, Error *error)
{
    const Download *wanted = context;
    if (build_has_variant(wanted->build, wanted->variant))
        return true;
    log_line(LOG_PROGRESS, "%s: fetching the %s variant from the master", wanted->campaign,
             wanted->fetch.variant);
    return download(wanted, staging, error) &&
           build_add_variant(wanted->build, wanted->variant, staging->folder, error);
}

/* SYNC_MORE means that the master does not have it yet. */
static SyncOutcome fetch_variant(Client *client, const char *campaign, const Build *build,
                                 VariantId variant, Error *error)
{
    Message reply,
        request = {MESSAGE_FETCH, .fetch = {build->hash, .variant = (char *)variant_name(variant)}};
    SyncOutcome outcome = client_call(client, &request, MESSAGE_CHUNK, &reply, error);
    if (outcome != SYNC_DONE)
        return outcome;
    bool is_ready = reply.chunk.pieces || reply.chunk.more;
    message_free(&reply);
    if (!is_ready)
        return SYNC_MORE;
    SyncOutcome failure = SYNC_REFUSED;
    Download wanted = {client, campaign, request.fetch, &failure, build, variant};
    return cache_update(build->folder, download_variant, &wanted, error) ? SYNC_DONE : failure;
}

SyncOutcome fetch_variants(Client *client, const char *campaign, const Build *build, Error *error)
{
    /* The master adds them to its own copy, which is the one that a worker on its machine uses. */
    if (client_is_local(client))
        return SYNC_DONE;
    for (VariantId variant = 0; variant < VARIANT_COUNT; variant++) {
        if (!build_awaits_variant(build, variant))
            continue;
        SyncOutcome outcome = fetch_variant(client, campaign, build, variant, error);
        if (outcome == SYNC_MORE && !VARIANTS[variant].base)
            break;
        if (outcome != SYNC_DONE && outcome != SYNC_MORE) {
            fail_within(error, "cannot get the %s variant of campaign '%s'", variant_name(variant),
                        campaign);
            return outcome;
        }
    }
    return SYNC_DONE;
}
