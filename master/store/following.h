/* What a campaign that follows a git branch has to tell of it. */
#pragma once

#include "master/store/store.h"

typedef struct {
    char *commit, *subject, *reason;
} SkippedCommit;

typedef struct {
    char *repository;
    char *ref;
    bool is_active;         /* its last master followed */
    uint64_t checked_at;    /* the Unix time of the last fetch that succeeded, or 0 */
    char *problem;          /* why the last look for commits came to nothing, or "" */
    SkippedCommit *skipped; /* the latest few, the latest first; growable */
} Following;

void store_start_following(Store *store, const char *repository, const char *ref);
void store_pause_following(Store *store);
/* For a campaign that its user moves to a build of their choice. */
void store_forget_following(Store *store);

/* This also clears the problem. */
void store_note_fetch(Store *store, uint64_t unix_time);
void store_set_following_problem(Store *store, const char *problem);
void store_add_skipped(Store *store, const SkippedCommit *skipped);
void store_remove_skipped(Store *store, const char *commit);

/* False if the campaign has never followed. Free the result either way. */
bool store_read_following(Store *store, Following *following);
void following_free(Following *following);
