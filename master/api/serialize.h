/* The JSON that the command line and the HTTP API share. Each result is a new reference. */
#pragma once

#include "master/api/json.h"
#include "master/api/snapshot.h"
#include "master/store/crashes.h"

/* campaigns.c: {"campaigns": [...]} of all that are in the folder; NULL on failure. */
json_t *campaigns_document(const char *folder, Error *error);

/* One entry of "crashes". */
json_t *bucket_document(const Bucket *bucket);

json_t *signature_document(const SignatureRecord *signature);
json_t *hint_document(const HintRecord *hint);
/* With all its attributes. */
json_t *type_document(Store *store, const char *name, uint64_t programs);
/* An array. */
json_t *mutators_document(Store *store);

/* Every cursor is below this. */
#define KNOWLEDGE_CURSORS (UINT64_C(1) << 50)

/* The parts of the knowledge, each an array. The list ends with {0}. */
typedef struct {
    const char *name;
    /* Reads a page and moves the cursor on, which is 0 at the start and again at the end. */
    json_t *(*read)(Store *store, uint64_t *cursor);
} KnowledgePart;

extern const KnowledgePart KNOWLEDGE_PARTS[];
