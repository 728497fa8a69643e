/* Posts each new crash of a campaign to a webhook, from a thread of its own. What is still to be
 * sent waits in the store, so it outlasts the master. */
#pragma once

#include "master/campaign/campaign.h"

typedef struct WebhookSender WebhookSender;

/* Errors and warnings never repeat a webhook's URL, which is often its secret. */
bool webhook_check_url(const char *url, Error *error);

/* The strings and the campaign must outlive the sender. */
WebhookSender *webhook_start(const char *url, const char *name, Campaign *campaign, Error *error);
/* Gives what is waiting a last brief try. */
void webhook_stop(WebhookSender *sender);
