/* Finds the commit at which a script began or ceased to crash, by git's bisection. It names a
 * commit only if the script was seen to behave one way on it and the other way on its parent.
 *
 * It runs nothing itself, and asks the same questions each time that it gets the same answers. So a
 * caller that keeps the answers may break it off at any question, and begin again later. A commit
 * is a full hash that has been fetched. */
#pragma once

#include "worker/bisect/judge.h"

typedef enum {
    BISECT_OPEN,
    BISECT_FOUND,
    BISECT_UNDECIDED,  /* the reason says why no commit can be named */
    BISECT_BROKEN_OFF, /* by VERDICT_UNKNOWN */
    BISECT_FAILED,     /* git did, and the reason says how */
} BisectState;

/* Set the first three. Once the state is no longer open, all calls do nothing. */
typedef struct {
    const char *origin;
    Verdict (*judge)(void *context, const char *commit); /* it may be asked twice of one commit */
    void *context;

    BisectState state;
    bool is_fix;
    char *commit;
    Error reason;
    char **candidates; /* among which skipped commits left it undecided, the newest first */
    char **skipped;
} Bisect;

/* From a commit that crashes. `guess`, which may be NULL, is an earlier one that probably does not.
 */
void bisect_cause(Bisect *bisect, const char *crashing, const char *guess);
/* From a commit that crashes to a later one that does not. */
void bisect_fix(Bisect *bisect, const char *crashing, const char *clean);
/* Either of the two, as the history has it. */
void bisect_between(Bisect *bisect, const char *crashing, const char *clean);
/* From a commit that does not crash, if some ancestor that does can be found. */
void bisect_earlier_fix(Bisect *bisect, const char *clean);
void bisect_free(Bisect *bisect);

Verdict bisect_judge(Bisect *bisect, const char *commit);
bool bisect_is_ancestor(Bisect *bisect, const char *ancestor, const char *commit);
