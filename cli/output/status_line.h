/* The status line: kept up to date on a terminal, and otherwise logged now and then. */
#pragma once

#include "proto/messages.h"

typedef struct {
    const char *name;
    Progress progress;
    const char *commit; /* if it follows a branch; else NULL */
} CampaignProgress;

/* {0} is ready for use. */
typedef struct {
    double started, next_line; /* by clock_seconds() */
    uint64_t logged_execs;
} StatusLine;

/* Call it often, with a growable array. */
void status_line_update(StatusLine *status_line, const CampaignProgress *campaigns);
/* Removes the live line, and logs one last line for each campaign. */
void status_line_conclude(const CampaignProgress *campaigns);
