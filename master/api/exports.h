/* A campaign as files for use outside Specular, a page at a time:
 *
 *     {"files": [{"name", "base64"}], "next": the `after` of the next page, or null}
 *
 * A file that also has "continues": true goes on from the page before. Each result is a new
 * reference. */
#pragma once

#include "master/api/json.h"
#include "master/api/snapshot.h"

/* The first page is the one after 0. */
typedef json_t *Exporter(const StoreSnapshot *snapshot, uint64_t after);

/* "corpus", "crashes" or "knowledge"; otherwise NULL. */
Exporter *exporter_named(const char *name);
