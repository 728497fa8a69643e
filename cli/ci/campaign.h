/* A campaign that `ci` keeps for itself in DIR, so that a change which is never merged leaves no
 * trace in the user's own. It says nothing of its crashes, and opens no port. */
#pragma once

#include "cli/worker_setup.h"
#include "master/store/crashes.h"

typedef struct {
    const char *folder;
    const char *name;
    const Build *build;
} CiCampaign;

/* TARGET-SUFFIX, with a number after it if that is a campaign that `ci` did not make. */
char *ci_campaign_name(const char *folder, const char *target, const char *suffix);
/* Makes it or moves it to its build, which must have all variants. If the campaign `parent` has run
 * for longer, it starts again as a copy of that. */
bool ci_campaign_prepare(const CiCampaign *campaign, const char *parent, Error *error);
/* Fails, too, if a signal ends it early. */
bool ci_campaign_fuzz(const CiCampaign *campaign, char **focus, const WorkerSetup *setup,
                      Error *error);
/* Gives all its buckets, for buckets_free(). `reached` has room for each edge, or is NULL. */
bool ci_campaign_read(const CiCampaign *campaign, Bucket **buckets, bool *reached, Error *error);
void ci_campaign_remove(const CiCampaign *campaign);
