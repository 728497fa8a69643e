/* The routes' handlers, by the file that has them. */
#pragma once

#include "master/api/request.h"

/* lists.c */
Handler get_list, get_workers, get_corpus, get_program, get_type;
/* crashes.c */
Handler get_crashes, get_crash, post_crash_state, post_crash_join, post_crash_split,
    post_crash_bisection;
/* campaigns.c */
Handler get_campaigns, get_campaign, get_timeline;
/* coverage.c */
Handler get_covered_files, get_covered_functions, get_lcov;
/* changes.c */
Handler get_changes;
/* auth.c */
Handler post_code, post_session, delete_session;
/* metrics.c */
Handler get_metrics;

/* The entry of `status --json`, with what tells whether the campaign still finds anything. */
json_t *campaign_summary(const StoreSnapshot *snapshot);
typedef json_t *CampaignSerializer(const StoreSnapshot *snapshot);
/* {"campaigns": [...]}, and the reason for each that is "unreadable", if any; NULL on failure. */
json_t *serialize_campaigns(const char *folder, CampaignSerializer *serialize, Error *error);

/* From a list's parameters to the page of it that they ask for. */
Selection read_selection(ApiCall *call, const ListQuery *list_query);
/* The value of a filter that the list has. */
FilterValue *selection_value(Selection *selection, const char *filter);

typedef json_t *RowReader(const StoreSnapshot *snapshot, const ListQuery *list_query,
                          const char *key);
json_t *read_page(const StoreSnapshot *snapshot, const Selection *selection, RowReader *read_row);
/* An array of all rows of that list, by name. */
json_t *mutators_document(const StoreSnapshot *snapshot);
