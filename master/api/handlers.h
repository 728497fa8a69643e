/* The routes' answers, by the file that has them. */
#pragma once

#include "master/api/request.h"

/* lists.c */
Answer get_workers, get_corpus, get_program, get_types, get_type, get_attributes, get_signatures,
    get_hints, get_mutators;
/* crashes.c */
Answer get_crashes, get_crash, post_crash_state;
/* timeline.c */
Answer get_campaign, get_timeline;
/* coverage.c */
Answer get_covered_files, get_covered_functions, get_lcov;
/* sessions.c */
Answer post_code, post_session, delete_session;
/* metrics.c */
Answer get_metrics;

/* The entry of `status --json`, with what tells whether the campaign still finds anything. */
json_t *campaign_summary(const StoreSnapshot *snapshot);
