/* From a list's parameters to the page of it that they ask for. */
#pragma once

#include "master/api/request.h"
#include "master/store/paging.h"

Selection read_selection(ApiCall *call, const Listing *listing);
/* The value of a filter that the listing has. */
FilterValue *selection_value(Selection *selection, const char *filter);

typedef json_t *RowReader(const StoreSnapshot *snapshot, const Listing *listing, const char *key);
json_t *read_page(const StoreSnapshot *snapshot, const Selection *selection, RowReader *read_row);
