#include "master/master.h"

#include "common/clock.h"
#include "common/containers.h"
#include "common/token.h"
#include "master/home.h"
#include "master/notify.h"
#include "master/states.h"
#include "proto/join.h"

enum { TICK_MILLISECONDS = 2000 };

struct Master {
    char *folder; /* absolute */
    Claim *claim;
    char *token;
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
    Call **calls = listener_take(master->listener);
    service_answer(&master->service, calls);
    arrfree(calls);
}

static void tick(uv_timer_t *handle)
{
    service_tick(&((Master *)handle->data)->service);
}

/* The token outlasts the master, so that workers carry on when it comes back. */
static char *find_or_make_token(const char *folder)
{
    char *path = home_join_path(folder);
    Join join;
    Error missing;
    bool found = join_read(&join, path, &missing) && *join.token;
    char *token = found ? string_copy(join.token) : token_new();
    join_free(&join);
    free(path);
    return token;
}

static bool open_listener(Master *master, const Address *tcp, Error *error)
{
    char *path = home_socket_path(master->folder);
    char *address =
        tcp ? string_format("tcp://%s:%u", tcp->host, tcp->port) : string_format("ipc://%s", path);
    master->listener = listener_open(address, wake, master, error);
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
    master->token = find_or_make_token(master->folder);
    master->service = (Service){master->token, NULL, plan->on_crash, plan->context};
    if (!open_listener(master, plan->listen, error))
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
                           home_build_path(master->folder, hash)};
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
    Join join = {(char *)listener_address(master->listener), master->token};
    bool ok = join_write(&join, path, error);
    free(path);
    return ok;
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
    array_each (served, master->service.served) {
        campaign_close(served->campaign);
        free(served->offer.name);
        free(served->offer.build);
        free(served->offer.folder);
    }
    arrfree(master->service.served);
    claim_release(master->claim);
    free(master->token);
    free(master->folder);
    uv_timer_stop(&master->tick);
    uv_close((uv_handle_t *)&master->calls_came, close_tick);
}

const Served *master_served(const Master *master)
{
    return master->service.served;
}

const Http *master_http(const Master *master)
{
    return master->http;
}
