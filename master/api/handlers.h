/* The routes' answers, by the file that has them. */
#pragma once

#include "master/api/request.h"
#include "master/store/paging.h"

/* lists.c */
Answer get_workers, get_corpus, get_program, get_types, get_type, get_attributes, get_signatures,
    get_hints, get_mutators;
/* crashes.c */
Answer get_crashes, get_crash, post_crash_state;
/* campaigns.c */
Answer get_campaigns, get_campaign, get_timeline;
/* coverage.c */
Answer get_covered_files, get_covered_functions, get_lcov;
/* auth.c */
Answer post_code, post_session, delete_session;
/* metrics.c */
Answer get_metrics;

/* The entry of `status --json`, with what tells whether the campaign still finds anything. */
json_t *campaign_summary(const StoreSnapshot *snapshot);
typedef json_t *Describer(const StoreSnapshot *snapshot);
/* {"campaigns": [...]}, and the reason for each that is "unreadable", if any; NULL on failure. */
json_t *describe_campaigns(const char *folder, Describer *describe, Error *error);

/* From a list's parameters to the page of it that they ask for. */
Selection read_selection(ApiCall *call, const Listing *listing);
/* The value of a filter that the listing has. */
FilterValue *selection_value(Selection *selection, const char *filter);

typedef json_t *RowReader(const StoreSnapshot *snapshot, const Listing *listing, const char *key);
json_t *read_page(const StoreSnapshot *snapshot, const Selection *selection, RowReader *read_row);
