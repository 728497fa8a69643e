/* The master's side of the sync: it answers a group of calls with one commit a campaign. */
#pragma once

#include "master/campaign.h"
#include "proto/transport.h"

/* Called once the crash is durable. */
typedef void CrashListener(const char *campaign, const CrashRecord *crash, void *context);

typedef struct {
    CampaignOffer offer;
    Campaign *campaign;
    bool failing; /* its last commit did */
} Served;

typedef struct {
    const char *token;
    Served *served; /* a growable array */
    CrashListener *on_crash;
    void *context;
    uint64_t quiet_until; /* refusals are not logged before then */
} Service;

/* Answers every call of a growable array. */
void service_answer(Service *service, Call **calls);
/* Notices the workers that have fallen silent. */
void service_tick(Service *service);
