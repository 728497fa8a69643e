/* What a campaign still knows of attributes after it has moved to another build. */
#pragma once

#include "master/ingest/ingest.h"

/* Stores the descriptions among `found`, a growable array, and drops the attributes that they show
 * to be gone. Returns how many those were. */
uint64_t redescribe(const Ingest *ingest, const Record *found);
/* For a build of which nothing is known yet. */
void forget_attributes(const Ingest *ingest);
