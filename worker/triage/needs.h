/* Which of the things that its target's sanitized variant has beyond the stock one a crash needs.
 */
#pragma once

#include "worker/oracle/replay.h"

/* The sanitized variant with one need switched off. */
typedef struct NeedTrial NeedTrial;
void need_trials_free(NeedTrial **trials);

typedef struct Repro Repro;

/* For a crash that the stock variant does not show: settles its `needs`, beside those that its
 * oracle has named. */
void find_needs(Repro *repro);
bool need_is_about_assertions(const char *need);
