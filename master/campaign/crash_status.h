/* What users have decided about crashes, and the way by which a decision reaches the store. Whoever
 * holds the folder's lock owns the CrashStatus. Any thread may call crash_status_mark(). */
#pragma once

#include "master/campaign/campaign.h"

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
    MARK_CONFLICTS = 409,
    MARK_FAILED = 500,
} MarkOutcome;

/* Up to a NULL. */
extern const char *const CRASH_STATES[];

typedef struct {
    const char *state;
    const char *link;         /* NULL: the crash keeps its own. "" removes that. */
    const char *duplicate_of; /* an id, or "" */
    const Bisected *bisected; /* if set, the mark is this, and leaves the state alone */
    bool is_fix;
    /* Either of these too is the whole mark: */
    const char *joined; /* the id of a bug that becomes part of this one */
    bool splits;        /* the bucket with this very id becomes a bug of its own */
} CrashMark;

/* Whether the mark is well-formed, whatever crash it is for. */
bool crash_mark_check(const CrashMark *mark, Error *error);
/* The mark must be well-formed, and the campaign one that the folder has. With MARK_DONE the state
 * is durable. */
MarkOutcome crash_status_mark(CrashStatus *crash_status, const char *name, const char *id,
                              const CrashMark *mark, Error *error);
