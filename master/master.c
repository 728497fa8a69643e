#include "master/master.h"

#include "common/clock.h"
#include "common/containers.h"
#include "common/log.h"
#include "common/token.h"
#include "master/crash_status.h"
#include "master/webhook.h"
#include "master/workdir.h"
#include "proto/join.h"

enum { TICK_MILLISECONDS = 2000 };

struct Master {
    char *folder; /* absolute */
    Claim *claim;
    Join join;
    Service service;
    Listener *listener;
    States *states;
    const char *webhook;
    Notifier **notifiers;
    Http *http;
    uv_async_t calls_came;
    uv_timer_t tick;
};

static void wake(void *master)
{
    uv_async_send(&((Master *)master)->calls_came);
}

/* Calls that come during one commit share the next. */
static void answer_calls(uv_async_t *handle)
{
    Master *master = handle->data;
    service_answer(&master->service, master->listener);
}

/* The token is the one in join.conf, so it outlasts the master and can be replaced under it. */
static bool follow_token(Master *master)
{
    char *path = home_join_path(master->folder);
    Join written;
    Error missing;
    bool is_new = join_read(&written, path, &missing) && *written.token &&
                  strcmp(written.token, master->join.token) != 0;
    if (is_new) {
        free(master->join.token);
        master->service.token = master->join.token = string_copy(written.token);
    }
    join_free(&written);
    free(path);
    return is_new;
}

static void tick(uv_timer_t *handle)
{
    Master *master = handle->data;
    if (follow_token(master))
        log_line(LOG_PROGRESS, "The token was replaced: workers need the new join.conf.");
    service_tick(&master->service);
}

static bool listen_locally(Master *master, Error *error)
{
    char *path = home_socket_path(master->folder);
    master->join.address = string_format("ipc://%s", path);
    master->join.certificate = string_copy("");
    master->listener = listener_open(master->join.address, NULL, wake, master, error);
    free(path);
    return master->listener;
}

static bool listen_on_tcp(Master *master, const MasterPlan *plan, Error *error)
{
    char *path = home_identity_path(master->folder);
    char *address = string_format("tls+tcp://%s:%u", plan->listen->host, plan->listen->port);
    Identity identity;
    if (identity_obtain(&identity, path, error))
        master->listener = listener_open(address, &identity, wake, master, error);
    if (master->listener) {
        Address dialled = plan->advertised ? *plan->advertised : address_for_others(plan->listen);
        dialled.port = dialled.port ? dialled.port : listener_port(master->listener);
        master->join.address = string_format("tls+tcp://%s:%u", dialled.host, dialled.port);
        master->join.certificate = string_copy(identity.certificate);
    }
    identity_free(&identity);
    free(address);
    free(path);
    return master->listener;
}

static bool start(Master *master, const MasterPlan *plan, Error *error)
{
    master->claim = home_claim(plan->folder, error);
    if (!master->claim)
        return false;
    master->folder = realpath(plan->folder, NULL);
    if (!master->folder)
        return fail_errno(error, "cannot open %s", plan->folder);
    master->states = states_new(master->folder);
    master->join.token = token_new();
    master->service = (Service){master->join.token, NULL, plan->on_crash, master->claim};
    follow_token(master);
    if (!(plan->listen ? listen_on_tcp(master, plan, error) : listen_locally(master, error)))
        return false;
    master->webhook = plan->webhook;
    master->http = http_start(master->folder, plan->http, master->states, error);
    if (master->http)
        claim_advertise(master->claim, http_url(master->http));
    return master->http;
}

Master *master_open(uv_loop_t *loop, const MasterPlan *plan, Error *error)
{
    Master *master = allocate(sizeof *master);
    uv_async_init(loop, &master->calls_came, answer_calls);
    uv_timer_init(loop, &master->tick);
    master->calls_came.data = master->tick.data = master;
    uv_timer_start(&master->tick, tick, TICK_MILLISECONDS, TICK_MILLISECONDS);
    if (start(master, plan, error))
        return master;
    master_close(master);
    return NULL;
}

bool master_serve(Master *master, const char *name, const BuildFacts *new_build, Error *error)
{
    char *path = home_store_path(master->folder, name);
    Campaign *campaign = NULL;
    if (!new_build || store_create(path, new_build, error))
        campaign = campaign_open(path, clock_microseconds(), error);
    free(path);
    if (!campaign)
        return fail_within(error, "cannot open campaign '%s'", name);
    const char *hash = campaign_build(campaign)->hash;
    CampaignOffer offer = {string_copy(name), string_copy(hash),
                           home_build_path(master->folder, hash),
                           campaign_figures(campaign)->identity};
    arrput(master->service.served, ((Served){offer, campaign}));
    states_serve(master->states, name, campaign);
    claim_serve(master->claim, name);
    if (!master->webhook)
        return true;
    Notifier *notifier = notifier_start(master->webhook, name, campaign, error);
    if (notifier)
        arrput(master->notifiers, notifier);
    return notifier;
}

bool master_invite(Master *master, Error *error)
{
    char *path = home_join_path(master->folder);
    bool ok = join_write(&master->join, path, error);
    free(path);
    return ok;
}

bool master_is_saving(const Master *master, Error *error)
{
    array_each (served, master->service.served)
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
    listener_close(master->listener);
    http_stop(master->http);
    states_free(master->states);
    array_each (notifier, master->notifiers)
        notifier_stop(*notifier);
    arrfree(master->notifiers);
    service_free(&master->service);
    claim_release(master->claim);
    join_free(&master->join);
    free(master->folder);
    uv_timer_stop(&master->tick);
    uv_close((uv_handle_t *)&master->calls_came, close_tick);
}

const Served *master_served(const Master *master)
{
    return master->service.served;
}

const char *master_address(const Master *master)
{
    return master->join.address;
}

const Http *master_http(const Master *master)
{
    return master->http;
}
