/* The master's side of the sync: it answers a group of requests with one commit a campaign. */
#pragma once

#include "master/campaign/campaign.h"
#include "master/campaign/workdir.h"
#include "proto/transport/transport.h"

/* Called once the crash is durable. */
typedef void CrashListener(const char *campaign, const CrashRecord *crash);

typedef struct {
    CampaignOffer offer;
    Campaign *campaign;
    bool failing; /* its last commit did */
    Error failure;
    bool went_back; /* as a worker has shown */
    bool is_held;   /* by another thread, for as long as one call of this module lasts */
    char **files;   /* of its build, once a worker has asked for them */
} Served;

typedef struct {
    const char *token;
    Served *served; /* a growable array */
    CrashListener *on_crash;
    DirLock *dir_lock;
    const char *folder;
    Connection **deferred; /* whose batches wait for a campaign that is held; growable */
    char **focus;          /* growable */
    Served *references;    /* growable: the builds of --against, with only `offer` and `files` */
} Rpc;

/* Answers the requests that wait. */
void rpc_serve(Rpc *rpc, Server *server);
/* Notices the workers that have fallen silent, and keeps the stores small. */
void rpc_tick(Rpc *rpc);
/* Closes the campaigns. */
void rpc_free(Rpc *rpc);
