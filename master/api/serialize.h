/* The JSON that the command line and the HTTP API share. Each result is a new reference. */
#pragma once

#include "master/api/json.h"
#include "master/api/snapshot.h"
#include "master/store/bugs.h"

/* campaigns.c: {"campaigns": [...]} of all that are in the folder; NULL on failure. */
json_t *campaigns_document(const char *folder, Error *error);

/* One entry of "crashes". */
json_t *bug_document(const Bug *bug);

/* Of a signature or a hint. */
json_t *record_document(const Record *record);
json_t *attribute_count_document(const AttributeCount *count);
json_t *deny_list_document(Store *store);
/* With all its attributes. */
json_t *type_document(Store *store, const char *name, uint64_t programs);
