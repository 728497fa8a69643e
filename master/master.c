#include "master/master.h"

#include "common/clock.h"
#include "common/containers.h"
#include "common/hash.h"
#include "common/log.h"
#include "common/strlist.h"
#include "common/token.h"
#include "master/campaign/crash_status.h"
#include "master/campaign/workdir.h"
#include "master/webhook.h"
#include "proto/transport/join.h"

enum { TICK_MILLISECONDS = 2000 };

struct Master {
    char *folder; /* absolute */
    DirLock *dir_lock;
    Join join;
    Rpc rpc;
    Server *server;
    CrashStatus *crash_status;
    const char *webhook;
    WebhookSender **webhook_senders;
    Http *http;
    uv_async_t requests_arrived;
    uv_timer_t tick;
};

static void wake(void *master)
{
    uv_async_send(&((Master *)master)->requests_arrived);
}

/* Requests that come during one commit share the next. */
static void serve_requests(uv_async_t *handle)
{
    Master *master = handle->data;
    rpc_serve(&master->rpc, master->server);
}

/* The token is the one in join.conf, so it outlasts the master and can be replaced under it. */
static bool follow_token(Master *master)
{
    AUTO_FREE char *path = workdir_join_path(master->folder);
    Join written;
    Error missing;
    bool is_new = join_read(&written, path, &missing) && *written.token &&
                  strcmp(written.token, master->join.token) != 0;
    if (is_new) {
        free(master->join.token);
        master->rpc.token = master->join.token = string_copy(written.token);
    }
    join_free(&written);
    return is_new;
}

static void tick(uv_timer_t *handle)
{
    Master *master = handle->data;
    if (follow_token(master))
        log_line(LOG_PROGRESS, "The token was replaced: workers need the new join.conf.");
    rpc_tick(&master->rpc);
}

static bool listen_locally(Master *master, Error *error)
{
    AUTO_FREE char *path = workdir_socket_path(master->folder);
    master->join.address = string_format("ipc://%s", path);
    master->join.certificate = string_copy("");
    master->server = server_open(master->join.address, NULL, wake, master, error);
    return master->server;
}

static bool listen_on_tcp(Master *master, const MasterOptions *options, Error *error)
{
    AUTO_FREE char *path = workdir_certificate_path(master->folder);
    AUTO_FREE char *address =
        string_format("tls+tcp://%s:%u", options->listen->host, options->listen->port);
    Certificate certificate;
    if (certificate_obtain(&certificate, path, error))
        master->server = server_open(address, &certificate, wake, master, error);
    if (master->server) {
        Address dialled =
            options->advertised ? *options->advertised : address_for_others(options->listen);
        dialled.port = dialled.port ? dialled.port : server_port(master->server);
        master->join.address = string_format("tls+tcp://%s:%u", dialled.host, dialled.port);
        master->join.certificate = string_copy(certificate.certificate);
    }
    certificate_free(&certificate);
    return master->server;
}

static bool start(Master *master, const MasterOptions *options, Error *error)
{
    master->dir_lock = workdir_lock(options->folder, error);
    if (!master->dir_lock)
        return false;
    master->folder = realpath(options->folder, NULL);
    if (!master->folder)
        return fail_errno(error, "cannot open %s", options->folder);
    master->crash_status = crash_status_new(master->folder);
    master->join.token = token_new();
    master->rpc =
        (Rpc){master->join.token, NULL, options->on_crash, master->dir_lock, master->folder};
    follow_token(master);
    if (!(options->listen ? listen_on_tcp(master, options, error) : listen_locally(master, error)))
        return false;
    master->webhook = options->webhook;
    if (options->has_no_http)
        return true;
    master->http = http_start(master->folder, options->http, master->crash_status, error);
    if (master->http)
        dir_lock_advertise(master->dir_lock, http_url(master->http));
    return master->http;
}

Master *master_open(uv_loop_t *loop, const MasterOptions *options, Error *error)
{
    Master *master = allocate(sizeof *master);
    uv_async_init(loop, &master->requests_arrived, serve_requests);
    uv_timer_init(loop, &master->tick);
    master->requests_arrived.data = master->tick.data = master;
    uv_timer_start(&master->tick, tick, TICK_MILLISECONDS, TICK_MILLISECONDS);
    if (start(master, options, error))
        return master;
    master_close(master);
    return NULL;
}

bool master_serve(Master *master, const char *name, const BuildFacts *new_build, Error *error)
{
    AUTO_FREE char *path = workdir_store_path(master->folder, name);
    Campaign *campaign = NULL;
    if (!new_build || store_create(path, new_build, error))
        campaign = campaign_open(path, clock_microseconds(), error);
    if (!campaign)
        return fail_within(error, "cannot open campaign '%s'", name);
    const char *hash = campaign_build(campaign)->hash;
    CampaignOffer offer = {string_copy(name), string_copy(hash),
                           workdir_build_path(master->folder, hash),
                           campaign_stats(campaign)->identity};
    arrput(master->rpc.served, ((Served){offer, campaign}));
    crash_status_serve(master->crash_status, name, campaign);
    dir_lock_serve(master->dir_lock, name);
    if (!master->webhook)
        return true;
    WebhookSender *sender = webhook_start(master->webhook, offer.name, campaign, error);
    if (sender)
        arrput(master->webhook_senders, sender);
    return sender;
}

bool master_set_focus(Master *master, char **patterns, Error *error)
{
    strlist_extend(&master->rpc.focus, patterns);
    AUTO_BUFFER Buffer packed = {0};
    Message reply = {MESSAGE_HELLO_REPLY, .hello_reply.focus = master->rpc.focus};
    return message_pack(&reply, "", &packed, error) || fail_within(error, "cannot use the focus");
}

void master_add_reference(Master *master, const char *campaign, const char *hash,
                          const char *folder)
{
    CampaignOffer offer = {string_copy(campaign), string_copy(hash), string_copy(folder),
                           hash_string(0, hash)};
    arrput(master->rpc.references, (Served){offer});
}

bool master_write_join_file(Master *master, Error *error)
{
    AUTO_FREE char *path = workdir_join_path(master->folder);
    return join_write(&master->join, path, error);
}

void master_wake(Master *master)
{
    wake(master);
}

bool master_is_saving(const Master *master, Error *error)
{
    array_each (served, master->rpc.served)
        if (served->failing)
            return fail(error, "%s", served->failure.message);
    return true;
}

static void free_master(uv_handle_t *handle)
{
    free(handle->data);
}

static void close_tick(uv_handle_t *handle)
{
    uv_close((uv_handle_t *)&((Master *)handle->data)->tick, free_master);
}

void master_close(Master *master)
{
    if (!master)
        return;
    server_close(master->server);
    http_stop(master->http);
    crash_status_free(master->crash_status);
    array_each (sender, master->webhook_senders)
        webhook_stop(*sender);
    arrfree(master->webhook_senders);
    rpc_free(&master->rpc);
    dir_lock_release(master->dir_lock);
    join_free(&master->join);
    free(master->folder);
    uv_timer_stop(&master->tick);
    uv_close((uv_handle_t *)&master->requests_arrived, close_tick);
}

const Served *master_served(const Master *master)
{
    return master->rpc.served;
}

const char *master_address(const Master *master)
{
    return master->join.address;
}

const Http *master_http(const Master *master)
{
    return master->http;
}
