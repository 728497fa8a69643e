/* What users have decided about crashes, and the way by which a decision reaches the store. Whoever
 * holds the folder's claim owns the CrashStatus. Any thread may call crash_status_mark(). */
#pragma once

#include "master/api/json.h"
#include "master/campaign.h"

typedef struct CrashStatus CrashStatus;

CrashStatus *crash_status_new(const char *folder);
void crash_status_free(CrashStatus *crash_status);
/* From now on the campaign is written through its own connection. It must outlive the last mark. */
void crash_status_serve(CrashStatus *crash_status, const char *name, Campaign *campaign);

/* The values are those of HTTP. */
typedef enum {
    MARK_DONE = 200,
    MARK_MALFORMED = 400,
    MARK_NO_SUCH_CRASH = 404,
    MARK_FAILED = 500,
} MarkOutcome;

/* `request` is {"state", "link", "duplicate_of"}, or anything else that a client sent, NULL too.
 * Without a link the crash keeps its own, and an empty one removes that. The campaign must be one
 * that the folder has. With MARK_DONE the state is durable. */
MarkOutcome crash_status_mark(CrashStatus *crash_status, const char *campaign, const char *id,
                              const json_t *request, Error *error);
/* Whether the request is well-formed, whatever crash it is for. */
bool crash_status_check(const json_t *request, Error *error);
