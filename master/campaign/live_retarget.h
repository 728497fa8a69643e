/* Moves a running campaign to another build, from a thread beside the master's loop. All programs
 * and scripts run while the campaign goes on, and their results are kept. Then the campaign is held
 * for one transaction, in which only what has arrived since still has to run. */
#pragma once

#include "master/campaign/campaign.h"
#include "master/campaign/retarget.h"

/* As campaign_retarget(), for a retester that follows. Call master_wake() afterwards. */
bool campaign_retarget_live(Campaign *campaign, const BuildFacts *build, const Retester *retester,
                            Error *error);
