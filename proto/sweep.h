/* What has been swept. The master and every fuzz thread merge the records of a site by the same
 * rule, so a record may come twice or late. */
#pragma once

#include "proto/records.h"

/* Misses after which a site is given up, until its code changes. */
enum { SWEEP_MISSES_MAX = 3 };

/* The site at which an attribute is probed for its other sites. */
#define SURVEY_SITE "probes"

uint64_t sweep_key(const AttributeKey *attribute, const char *site);
/* `into` is of the same site, or empty. Returns whether it has changed. */
bool sweep_merge(SweepRecord *into, const SweepRecord *from);
void sweep_record_free(SweepRecord *record);
