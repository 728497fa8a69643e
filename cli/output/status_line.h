/* The status line: kept up to date on a terminal, and otherwise logged now and then. */
#pragma once

#include "proto/messages.h"

typedef struct {
    const char *campaign;
    Progress progress;
} Standing;

/* {0} is ready for use. */
typedef struct {
    double started, next_line; /* by clock_seconds() */
    uint64_t logged_execs;
} Ticker;

/* Call it often, with a growable array. */
void ticker_update(Ticker *ticker, const Standing *standings);
/* Removes the live line, and logs one last line for each campaign. */
void ticker_conclude(const Standing *standings);
