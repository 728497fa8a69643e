/* Delta debugging: drops ever shorter runs from a list, for as long as a test still holds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* `kept` is a growable array, and never empty. */
typedef bool DdminTest(void *context, const size_t *kept);

/* The numbers below `count`, as a growable array. */
size_t *ddmin_indexes(size_t count);
/* Reduces a growable array in place. Returns whether it dropped anything. */
bool ddmin(size_t **items, DdminTest *holds, void *context);
