#include "master/service.h"

#include "common/clock.h"
#include "common/containers.h"
#include "common/log.h"

enum { REFUSAL_LOG_MICROSECONDS = 5 * 1000 * 1000 };

typedef struct {
    Call *call;
    Served *served; /* NULL if the answer needs no commit */
    Delivery delivery;
} Visit;

static void refuse(Delivery *delivery, const Error *reason, bool lasting)
{
    message_free(&delivery->answer);
    array_clear(delivery->entered);
    delivery->answer.refusal = (Refusal){string_copy(reason->message), lasting};
}

static void welcome(const Service *service, Message *answer)
{
    answer->kind = MESSAGE_WELCOME;
    array_each (served, service->served) {
        const CampaignOffer *offer = &served->offer;
        CampaignOffer copy = {string_copy(offer->name), string_copy(offer->build),
                              string_copy(offer->folder)};
        arrput(answer->welcome.campaigns, copy);
    }
}

static bool read_batch(const Service *service, Visit *visit, Error *error)
{
    Delivery *delivery = &visit->delivery;
    const Batch *batch = &delivery->request.batch;
    array_each (served, service->served) {
        if (strcmp(served->offer.name, batch->campaign) != 0)
            continue;
        if (!records_unpack(&batch->records, &delivery->records, error) ||
            !campaign_check(served->campaign, delivery, error))
            return false;
        visit->served = served;
        return true;
    }
    return fail(error, "this master does not serve the campaign '%s'", batch->campaign);
}

static bool read_request(const Service *service, Visit *visit, Error *error)
{
    Message *request = &visit->delivery.request;
    if (!message_unpack(request, call_request(visit->call), service->token, error))
        return false;
    if (request->kind == MESSAGE_BATCH)
        return read_batch(service, visit, error);
    if (request->kind != MESSAGE_HELLO)
        return fail(error, "the message is not a request");
    welcome(service, &visit->delivery.answer);
    return true;
}

static void admit(Service *service, Visit *visit)
{
    Error error;
    if (read_request(service, visit, &error))
        return;
    refuse(&visit->delivery, &error, true);
    if (clock_microseconds() >= service->quiet_until) {
        log_line(LOG_WARNING, "refused a worker: %s", error.message);
        service->quiet_until = clock_microseconds() + REFUSAL_LOG_MICROSECONDS;
    }
}

static void commit_group(Served *served, Visit *visits)
{
    Delivery **group = NULL;
    array_each (visit, visits)
        if (visit->served == served)
            arrput(group, &visit->delivery);
    if (!group)
        return;
    Error error;
    bool ok = campaign_commit(served->campaign, group, clock_microseconds(), &error);
    if (ok && served->failing)
        log_line(LOG_PROGRESS, "Campaign '%s' is being saved again.", served->offer.name);
    if (!ok) {
        fail_within(&error, "cannot save campaign '%s'", served->offer.name);
        if (!served->failing)
            log_line(LOG_WARNING, "%s", error.message);
        array_each (delivery, group)
            refuse(*delivery, &error, false);
    }
    served->failing = !ok;
    arrfree(group);
}

static void finish(const Service *service, Visit *visit)
{
    Delivery *delivery = &visit->delivery;
    Buffer packed = {0};
    Error error;
    array_each (crash, delivery->entered)
        service->on_crash(delivery->request.batch.campaign, *crash, service->context);
    if (!message_pack(&delivery->answer, "", &packed, &error)) {
        refuse(delivery, &error, true);
        message_pack(&delivery->answer, "", &packed, &error);
    }
    call_answer(visit->call, &packed);
    buffer_free(&packed);
    arrfree(delivery->entered);
    records_free(delivery->records);
    message_free(&delivery->request);
    message_free(&delivery->answer);
}

void service_answer(Service *service, Call **calls)
{
    Visit *visits = NULL;
    array_each (call, calls) {
        Visit *visit = memset(arraddnptr(visits, 1), 0, sizeof *visit);
        visit->call = *call;
        admit(service, visit);
    }
    array_each (served, service->served)
        commit_group(served, visits);
    array_each (visit, visits)
        finish(service, visit);
    arrfree(visits);
}

void service_tick(Service *service)
{
    /* A failure is reported when it keeps a batch from being stored. */
    Error error;
    array_each (served, service->served)
        if (campaign_figures(served->campaign)->progress.workers > 0)
            campaign_commit(served->campaign, NULL, clock_microseconds(), &error);
}
