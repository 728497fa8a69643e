/* The JSON that the command line and the HTTP API share. Each result is a new reference. */
#pragma once

#include "master/api/json.h"
#include "master/api/view.h"
#include "master/store/crashes.h"

/* {"campaigns": [...]} of all that are in the folder; NULL on failure. */
json_t *campaigns_document(const char *folder, Error *error);
/* {"crashes": [...]}: those that are listed, or all. */
json_t *crashes_document(const View *view, bool all);
/* One entry of "crashes". */
json_t *bucket_document(const Bucket *bucket);

/* The parts of the knowledge, each an array. The list ends with {0}. */
typedef struct {
    const char *name;
    json_t *(*read)(Store *store);
} KnowledgePart;

extern const KnowledgePart KNOWLEDGE_PARTS[];
