/* From a list's parameters to the page of it that they ask for. */
#pragma once

#include "master/api/request.h"
#include "master/store/paging.h"

Selection read_selection(Question *question, const Listing *listing);
/* The value of a filter that the listing has. */
FilterValue *selection_value(Selection *selection, const char *filter);

typedef json_t *RowReader(const View *view, const Listing *listing, const char *key);
json_t *read_page(const View *view, const Selection *selection, RowReader *read_row);
