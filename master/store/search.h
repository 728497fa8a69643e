/* The SQL functions with which the lists are searched. Private to the store. All ignore ASCII case.
 *
 *     contains(TEXT, PART)
 *     crash_contains(RECORD, PART)    in anything that is shown of the crash
 *     attributes_like('Array.ma')     a JSON array of the keys of those that the type has, its own
 *                                     or inherited, whose names start so */
#pragma once

#include "master/store/store.h"

void define_search_functions(Store *store);
