#include "master/rpc.h"

#include <fnmatch.h>
#include <sys/utsname.h>

#include "common/clock.h"
#include "common/containers.h"
#include "common/files.h"
#include "common/log.h"
#include "common/strlist.h"

/* While this much is on its way to workers, those that are behind get no more. */
enum { UNSENT_BYTES_MAX = 64 * 1024 * 1024 };

typedef struct {
    Connection *connection;
    Served *served; /* NULL if the reply needs no commit */
    RpcExchange exchange;
    bool is_deferred;
} PendingRequest;

static void refuse(RpcExchange *exchange, const Error *reason, bool lasting)
{
    message_free(&exchange->reply);
    array_clear(exchange->new_crashes);
    exchange->reply.error_reply = (ErrorReply){string_copy(reason->message), lasting};
}

/* Not a failure: the worker greets the master anew, and is offered the present build. */
static bool reply_moved(RpcExchange *exchange, char *reason)
{
    exchange->reply.kind = MESSAGE_ERROR;
    exchange->reply.error_reply = (ErrorReply){reason, .has_moved = true};
    return true;
}

static CampaignOffer *copy_offers(const Served *all)
{
    CampaignOffer *copies = NULL;
    array_each (served, all) {
        const CampaignOffer *offer = &served->offer;
        arrput(copies, ((CampaignOffer){string_copy(offer->name), string_copy(offer->build),
                                        string_copy(offer->folder), offer->identity}));
    }
    return copies;
}

static bool reply_to_hello(const Rpc *rpc, const Hello *hello, Message *reply, Error *error)
{
    struct utsname own;
    uname(&own);
    if (strcmp(hello->processor, own.machine) != 0)
        return fail(error, "the node %s has the processor %s, and the builds are for %s",
                    hello->worker_name, hello->processor, own.machine);
    reply->kind = MESSAGE_HELLO_REPLY;
    strlist_extend(&reply->hello_reply.focus, rpc->focus);
    reply->hello_reply.campaigns = copy_offers(rpc->served);
    reply->hello_reply.references = copy_offers(rpc->references);
    return true;
}

/* A worker's place in the list must mean the same at every request, so it leaves out the variants.
 */
static bool list_build(Served *served, Error *error)
{
    if (served->files)
        return true;
    AUTO_STRINGS char **paths = NULL;
    bool ok = chunk_list(served->offer.folder, "", &paths, error);
    array_each (path, paths)
        if (ok && fnmatch(VARIANTS_FOLDER, *path, FNM_LEADING_DIR) != 0)
            arrput(served->files, string_copy(*path));
    return ok;
}

static bool read_variant(const Served *served, const Fetch *fetch, Chunk *chunk, Error *error)
{
    if (strpbrk(fetch->variant, "./"))
        return fail(error, "'%s' is not the name of a variant", fetch->variant);
    AUTO_FREE char *folder =
        string_format("%s/" VARIANTS_FOLDER "/%s", served->offer.folder, fetch->variant);
    AUTO_STRINGS char **paths = NULL;
    return (!file_exists(folder) || chunk_list(folder, "", &paths, error)) &&
           chunk_read(chunk, folder, paths, fetch->place, error);
}

static Served *find_build(Served *all, const char *hash)
{
    array_each (served, all)
        if (strcmp(served->offer.build, hash) == 0)
            return served;
    return NULL;
}

/* Without room the chunk is empty, and the worker asks for the same again. */
static bool send_chunk(const Rpc *rpc, RpcExchange *exchange, size_t *room, Error *error)
{
    const Fetch *fetch = &exchange->request.fetch;
    Chunk *chunk = &exchange->reply.chunk;
    Served *served = find_build(rpc->served, fetch->build);
    served = served ? served : find_build(rpc->references, fetch->build);
    if (!served)
        return reply_moved(exchange, string_format("this master has no build %s", fetch->build));
    exchange->reply.kind = MESSAGE_CHUNK;
    *chunk = (Chunk){.next = fetch->place, .more = true};
    if (*room == 0)
        return true;
    bool ok = fetch->variant && *fetch->variant
                  ? read_variant(served, fetch, chunk, error)
                  : list_build(served, error) &&
                        chunk_read(chunk, served->offer.folder, served->files, fetch->place, error);
    if (chunk->pieces)
        *room -= MIN(*room, CHUNK_SIZE_FULL);
    return ok;
}

static bool read_batch(const Rpc *rpc, PendingRequest *pending, Error *error)
{
    RpcExchange *exchange = &pending->exchange;
    const Batch *batch = &exchange->request.batch;
    array_each (served, rpc->served) {
        if (strcmp(served->offer.name, batch->campaign) != 0)
            continue;
        pending->is_deferred = served->is_held;
        if (pending->is_deferred)
            return true;
        if (strcmp(batch->build, served->offer.build) != 0)
            return reply_moved(exchange,
                               string_format("campaign '%s' has a new build", batch->campaign));
        if (!records_unpack(&batch->records, &exchange->records, error) ||
            !campaign_check(served->campaign, exchange, error))
            return false;
        pending->served = served;
        return true;
    }
    return fail(error, "this master does not serve the campaign '%s'", batch->campaign);
}

static bool read_request(const Rpc *rpc, PendingRequest *pending, size_t *room, Error *error)
{
    Message *request = &pending->exchange.request;
    if (!message_unpack(request, connection_request(pending->connection), rpc->token, error))
        return false;
    switch (request->kind) {
    case MESSAGE_HELLO:
        return reply_to_hello(rpc, &request->hello, &pending->exchange.reply, error);
    case MESSAGE_BATCH:
        pending->exchange.room = room;
        return read_batch(rpc, pending, error);
    case MESSAGE_FETCH:
        return send_chunk(rpc, &pending->exchange, room, error);
    default:
        return fail(error, "the message is not a request");
    }
}

static bool commit(const Rpc *rpc, Served *served, RpcExchange **group)
{
    const char *name = served->offer.name;
    bool ok = campaign_commit(served->campaign, group, clock_microseconds(), &served->failure) ||
              fail_within(&served->failure, "cannot save campaign '%s'", name);
    if (served->failing != ok)
        return ok;
    if (ok)
        log_line(LOG_PROGRESS, "Campaign '%s' is being saved again.", name);
    else
        log_line(LOG_WARNING, "%s", served->failure.message);
    dir_lock_report_failing(rpc->dir_lock, name, !ok);
    served->failing = !ok;
    return ok;
}

static void note_going_back(Served *served)
{
    if (!served->went_back)
        log_line(LOG_WARNING,
                 "campaign '%s' has gone back in time; its workers send again what it lacks",
                 served->offer.name);
    served->went_back = true;
}

static void commit_group(const Rpc *rpc, Served *served, PendingRequest *requests)
{
    AUTO_ARRAY RpcExchange **group = NULL;
    array_each (pending, requests)
        if (pending->served == served)
            arrput(group, &pending->exchange);
    bool ok = !group || commit(rpc, served, group);
    array_each (exchange, group) {
        if (!ok)
            refuse(*exchange, &served->failure, false);
        else if ((*exchange)->reply.ack.went_back)
            note_going_back(served);
    }
}

static void send_reply(const Rpc *rpc, PendingRequest *pending)
{
    RpcExchange *exchange = &pending->exchange;
    AUTO_BUFFER Buffer packed = {0};
    Error error;
    array_each (crash, exchange->new_crashes)
        rpc->on_crash(exchange->request.batch.campaign, *crash);
    if (!message_pack(&exchange->reply, "", &packed, &error)) {
        refuse(exchange, &error, true);
        message_pack(&exchange->reply, "", &packed, &error);
    }
    const ErrorReply *refusal =
        exchange->reply.kind == MESSAGE_ERROR ? &exchange->reply.error_reply : NULL;
    if (refusal && (refusal->lasting || refusal->has_moved))
        connection_refuse(pending->connection, &packed, refusal->lasting ? refusal->reason : NULL);
    else
        connection_reply(pending->connection, &packed);
}

static void finish(Rpc *rpc, PendingRequest *pending)
{
    RpcExchange *exchange = &pending->exchange;
    if (pending->is_deferred)
        arrput(rpc->deferred, pending->connection);
    else
        send_reply(rpc, pending);
    arrfree(exchange->new_crashes);
    records_free(exchange->records);
    message_free(&exchange->request);
    message_free(&exchange->reply);
}

static void offer_present_build(const Rpc *rpc, Served *served)
{
    const char *hash = campaign_build(served->campaign)->hash;
    if (strcmp(hash, served->offer.build) == 0)
        return;
    free(served->offer.build);
    free(served->offer.folder);
    strings_free(served->files);
    served->offer.build = string_copy(hash);
    served->offer.folder = workdir_build_path(rpc->folder, hash);
    served->files = NULL;
}

/* Returns whether none is held. */
static bool enter_campaigns(const Rpc *rpc)
{
    bool has_all = true;
    array_each (served, rpc->served) {
        served->is_held = !campaign_enter(served->campaign);
        has_all &= !served->is_held;
        offer_present_build(rpc, served);
    }
    return has_all;
}

static void leave_campaigns(const Rpc *rpc)
{
    array_each (served, rpc->served)
        if (!served->is_held)
            campaign_leave(served->campaign);
}

void rpc_serve(Rpc *rpc, Server *server)
{
    AUTO_ARRAY Connection **connections = server_take(server);
    if (enter_campaigns(rpc))
        while (arrlen(rpc->deferred) > 0)
            arrput(connections, arrpop(rpc->deferred));
    size_t room = UNSENT_BYTES_MAX - MIN(server_unsent(server), UNSENT_BYTES_MAX);
    AUTO_ARRAY PendingRequest *requests = NULL;
    array_each (connection, connections) {
        PendingRequest *pending = memset(arraddnptr(requests, 1), 0, sizeof *pending);
        pending->connection = *connection;
        Error error;
        if (!read_request(rpc, pending, &room, &error))
            refuse(&pending->exchange, &error, true);
    }
    array_each (served, rpc->served)
        commit_group(rpc, served, requests);
    leave_campaigns(rpc);
    array_each (pending, requests)
        finish(rpc, pending);
}

void rpc_tick(Rpc *rpc)
{
    /* A failure that may pass is reported when it keeps a batch from being stored. */
    Error error;
    enter_campaigns(rpc);
    array_each (served, rpc->served) {
        if (served->is_held)
            continue;
        if (campaign_stats(served->campaign)->progress.workers > 0)
            campaign_commit(served->campaign, NULL, clock_microseconds(), &error);
        campaign_maintain(served->campaign, clock_microseconds());
        if (!served->failing && campaign_is_damaged(served->campaign))
            commit(rpc, served, NULL);
    }
    leave_campaigns(rpc);
}

static void free_offers(Served *all)
{
    array_each (served, all) {
        free(served->offer.name);
        free(served->offer.build);
        free(served->offer.folder);
        strings_free(served->files);
    }
    arrfree(all);
}

void rpc_free(Rpc *rpc)
{
    array_each (served, rpc->served)
        campaign_close(served->campaign);
    free_offers(rpc->served);
    free_offers(rpc->references);
    strings_free(rpc->focus);
    arrfree(rpc->deferred);
}
