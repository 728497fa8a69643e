#include "worker/minimize/ddmin.h"

#include "common/containers.h"

size_t *ddmin_indexes(size_t count)
{
    size_t *items = NULL;
    for (size_t i = 0; i < count; i++)
        arrput(items, i);
    return items;
}

static void try_without(size_t **items, size_t first, size_t end, DdminTest *holds, void *context)
{
    size_t *kept = NULL;
    for (size_t i = 0; i < arrlenu(*items); i++)
        if (i < first || i >= end)
            arrput(kept, (*items)[i]);
    if (kept && holds(context, kept)) {
        arrfree(*items);
        *items = kept;
    } else {
        arrfree(kept);
    }
}

/* From the end, so that what uses something goes before it. */
bool ddmin(size_t **items, DdminTest *holds, void *context)
{
    size_t before = arrlenu(*items);
    for (size_t run = before; run > 1;) {
        run = (MIN(run, arrlenu(*items)) + 1) / 2;
        for (size_t end = arrlenu(*items); end > 0; end -= MIN(run, end))
            try_without(items, end - MIN(run, end), end, holds, context);
    }
    return arrlenu(*items) < before;
}
