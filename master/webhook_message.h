/* What is posted about a crash: the message that Slack, Discord or Teams wants if the URL is
 * theirs, and otherwise our own JSON. An interpreter chose the words of a crash's title, so no chat
 * service may take them for markup or a mention. */
#pragma once

#include "master/store/bugs.h"

void webhook_write_body(const char *url, const char *campaign, const Notice *notice, const Bug *bug,
                        Buffer *body);
